"""Downloads into the cache, with retries, resumption and checksums."""

import hashlib
import json
import logging
import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs
import requests
from filelock import FileLock
from rich import progress
from rich.console import Console

from distvote.errors import RunError
from distvote.readers.formats import display_name
from distvote.readers.limits import check_size
from distvote.runner.progress import say

RETRY_PAUSES = (1.0, 4.0, 10.0)
TIMEOUT_SECONDS = 120
_PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})


class Refusal(RunError):
    """The server answered, but not with what was asked for. Each source says why that may be."""

    def __init__(self, url: str, status: int, text: str) -> None:
        self.status = status
        self.text = " ".join(_without_key(text).split())
        answer = "a web page" if self.text.startswith("<") else repr(self.text[:200])
        super().__init__(
            f"{display_name(url)} answered with status {status} and {answer}.", "Try again later."
        )


@dataclass(frozen=True)
class Checksum:
    algorithm: str
    """As `hashlib` names it."""
    value: str

    def matches(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, self.algorithm).hexdigest() == self.value.lower()


class Downloads:
    """One fetch's use of the network and the cache. With `refresh`, no answer is reused."""

    def __init__(self, refresh: bool = False) -> None:
        root = os.environ.get("DISTVOTE_CACHE") or platformdirs.user_cache_path("distvote")
        self.folder = Path(root) / "downloads"
        self.refresh = refresh
        self._dates_said: set[date] = set()

    def json[Result](
        self,
        url: str,
        query: Mapping[str, str],
        parse: Callable[[Any], Result],
        secret: Callable[[], Mapping[str, str]] = dict,
    ) -> Result:
        """An answer, as `parse` gives it. One that it cannot parse is never cached.

        `secret` gives more of the query, which is asked for only if needed and is never kept.
        """
        path = self._place(url, query)
        if path.exists() and not self.refresh:
            self._say_cached(path)
            return parse(json.loads(path.read_bytes()))

        def attempt() -> Result:
            with _get(url, {**query, **secret()}) as response:
                try:
                    result = parse(response.json())
                except ValueError, LookupError, TypeError:
                    raise Refusal(url, response.status_code, response.text) from None
            part = path.with_suffix(f".{os.getpid()}")
            part.write_bytes(response.content)
            part.replace(path)
            return result

        return _retrying(url, attempt)

    def file(
        self, url: str, query: Mapping[str, str], name: str, size: int, checksum: Checksum
    ) -> Path:
        """The cached copy of a file. A download that was cut off goes on from where it stopped."""
        check_size(name, size)
        path = self._place(url, {**query, "checksum": checksum.value})
        part = path.with_suffix(".part")
        with FileLock(path.with_suffix(".lock")):
            if path.exists() and checksum.matches(path):
                return path
            say(f"Downloading {name} ({size / 1e6:,.1f} MB)")
            _retrying(url, lambda: _continue(url, query, part, name, size))
            if not checksum.matches(part):
                part.unlink()
                raise RunError(
                    f"{name} does not have its publisher's {checksum.algorithm} checksum.",
                    "Try again with --refresh, or download it in a browser.",
                )
            return part.replace(path)

    def _place(self, url: str, query: Mapping[str, str]) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        request = json.dumps([url, query], sort_keys=True)
        return self.folder / hashlib.sha256(request.encode()).hexdigest()[:32]

    def _say_cached(self, path: Path) -> None:
        fetched = date.fromtimestamp(path.stat().st_mtime)
        if fetched not in self._dates_said:
            self._dates_said.add(fetched)
            say(f"Using what was fetched on {fetched}. --refresh asks the publisher again.")


def _get(url: str, query: Mapping[str, str], **options: Any) -> requests.Response:
    headers = {"User-Agent": f"distvote/{version('distvote')}", **options.pop("headers", {})}
    response = requests.get(url, query, headers=headers, timeout=TIMEOUT_SECONDS, **options)
    if response.status_code not in (200, 206):
        raise Refusal(url, response.status_code, response.text)
    return response


def _retrying[Result](url: str, attempt: Callable[[], Result]) -> Result:
    pauses = list(RETRY_PAUSES)
    while True:
        try:
            return attempt()
        except Refusal as refusal:
            if refusal.status not in _PASSING_STATUSES or not pauses:
                raise
            trouble = f"status {refusal.status}"
        except requests.RequestException as error:
            trouble = type(error).__name__  # Its message quotes the query, key and all.
        if not pauses:
            raise RunError(
                f"Cannot download from {display_name(url)} ({trouble}).",
                "Check the connection, and run the command again to go on.",
            )
        say(f"Trying again after {trouble}.")
        time.sleep(pauses.pop(0))


def _continue(url: str, query: Mapping[str, str], part: Path, name: str, size: int) -> None:
    have = part.stat().st_size if part.exists() else 0
    headers = {"Accept-Encoding": "identity"}
    if 0 < have < size:
        headers["Range"] = f"bytes={have}-"
    with _get(url, query, headers=headers, stream=True) as response:
        if "text/html" in response.headers.get("Content-Type", ""):
            raise Refusal(url, response.status_code, response.text)
        with part.open("ab" if response.status_code == 206 else "wb") as file, _bar() as bar:
            task = bar.add_task(name, total=size, completed=file.tell())
            for block in response.iter_content(2**16):
                check_size(name, file.tell() + len(block))
                bar.advance(task, file.write(block))
    if part.stat().st_size < size:  # A server that gives no length cannot signal a cut.
        raise requests.ConnectionError


def _bar() -> progress.Progress:
    console = Console(stderr=True)
    return progress.Progress(
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        disable=not (console.is_terminal or console.is_jupyter),
    )


def _without_key(text: str) -> str:
    return re.sub(r"(?<=key=)[^&\s\"]+", "...", text)


def _hide_key(record: logging.LogRecord) -> bool:
    record.msg, record.args = _without_key(record.getMessage()), ()
    return True


# These log whole URLs for a program that has turned logging on.
for _logger in ("urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_logger).addFilter(_hide_key)
