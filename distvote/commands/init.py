"""A commented job file to start from."""

from importlib.resources import files
from pathlib import Path

from distvote.errors import InputError
from distvote.jobs.kind import check_kind


def write_job(kind: str, path: Path) -> None:
    check_kind(kind)
    template = (files("distvote.commands") / "templates" / f"{kind}.toml").read_bytes()
    try:
        with path.open("xb") as job:
            job.write(template)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", "Give another name.") from None
