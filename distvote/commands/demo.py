"""The demo: simulated inputs with known truth, run like any other job."""

import sys
from pathlib import Path

from distvote import api
from distvote.errors import InputError
from distvote.jobs.kind import load_kind
from distvote.reports import report

_MARKER = ".distvote-demo"


def run_demo(kind_name: str, folder: Path, workers: int | None) -> None:
    """Write the inputs into `folder`, run them, print the error and write the report."""
    kind = load_kind(kind_name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()) and not (folder / _MARKER).exists():
            raise InputError(f"{folder} holds other files.", "Give the demo an empty folder.")
        (folder / _MARKER).touch()
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error.strerror}.", "Choose another."
        ) from error
    job = kind.write_demo(folder)
    print(f"Simulated inputs: {job}", file=sys.stderr)
    store = folder / "results.zarr"
    results = api.run(job, store=store, workers=workers, refit=True)
    print(kind.score_demo(results, folder).to_string(index=False, float_format="%.3f"))
    print(f"Report: {report(results, folder / 'report.html')}", file=sys.stderr)
    print(f"Next, try: distvote export {store}", file=sys.stderr)
