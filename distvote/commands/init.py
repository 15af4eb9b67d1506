"""A commented job file to start from."""

from importlib.resources import files
from pathlib import Path

from distvote.errors import InputError
from distvote.jobs.kind import KIND_NAMES


def write_job(kind: str, path: Path) -> None:
    if kind not in KIND_NAMES:
        raise InputError(f"Unknown kind of job: {kind!r}.", f"Use one of {', '.join(KIND_NAMES)}.")
    template = (files("distvote.commands") / "templates" / f"{kind}.toml").read_bytes()
    try:
        with path.open("xb") as job:
            job.write(template)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", "Give another name.") from None
