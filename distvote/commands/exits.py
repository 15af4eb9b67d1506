"""How commands and submission scripts end."""

import os
import signal
import sys

import typer

from distvote.errors import DistvoteError

_INTERRUPTED = 130


def run_app(app: typer.Typer) -> None:
    """Run a command, and report an expected failure in one message with no traceback."""
    # Slurm and Kubernetes ask a job to end with SIGTERM. It lets go of its store as on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except DistvoteError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except SystemExit as leaving:
        if leaving.code == _INTERRUPTED:
            print("Interrupted. Finished units are kept; run again to go on.", file=sys.stderr)
            sys.stderr.flush()
            os._exit(_INTERRUPTED)  # Worker threads cannot be stopped inside a kernel.
        raise
