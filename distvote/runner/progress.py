"""Progress on standard error: a bar on a terminal, and a few lines in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

_LOG_EVERY_SECONDS = 10


def say(message: str) -> None:
    """Print a line, above the bar if there is one."""
    print(message, file=sys.stderr, flush=True)


class _CompilationNotice(logging.Handler):
    is_shown = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.is_shown:
            say("Compiling for this machine. Later runs skip that wait.")
        self.is_shown = True


@contextmanager
def announcing_compilation(visible: bool) -> Iterator[None]:
    """Explain the wait, once, if a kernel in this process finds nothing in its cache."""
    logger, notice = logging.getLogger("distvote.compiling"), _CompilationNotice()
    logger.setLevel(logging.INFO)
    logger.propagate, notice.is_shown = False, not visible
    logger.addHandler(notice)
    try:
        yield
    finally:
        logger.removeHandler(notice)


@contextmanager
def showing(label: str, total: int, visible: bool) -> Iterator[Callable[[], None]]:
    """Show a stage of `total` units. Call the result as each one ends."""
    console = Console(stderr=True, quiet=not visible, markup=False, highlight=False)
    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        refresh_per_second=4,
        disable=not (visible and (console.is_terminal or console.is_jupyter)),
    )
    task = bar.add_task(label, total=total)
    start = logged = time.monotonic()
    done = 0

    def advance() -> None:
        nonlocal done, logged
        done += 1
        bar.advance(task)
        now = time.monotonic()
        if bar.disable and (done == total or now - logged > _LOG_EVERY_SECONDS):
            console.print(f"{label}: {done}/{total} in {now - start:.1f} s")
            logged = now

    if bar.disable:
        console.print(f"{label}: 0/{total}")
        yield advance
    else:
        with bar:
            yield advance
