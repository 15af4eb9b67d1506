"""Puts fetched files in the user's folder: whole, and never over something else."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from distvote.errors import InputError

Folder = str | os.PathLike[str]


@contextmanager
def reporting_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {error.filename or 'a file'}: {error.strerror}.",
            "Free some space, or change --output or DISTVOTE_CACHE.",
        ) from None


def save(files: Mapping[str, Path | pd.DataFrame], output: Folder, overwrite: bool) -> list[Path]:
    """Copy each file, or write each table as CSV, under its name in the folder `output`."""
    folder = Path(output)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".distvote-", dir=folder) as staging:
        for name, content in files.items():
            staged, final = Path(staging, name), folder / name
            if isinstance(content, Path):
                shutil.copyfile(content, staged)
            else:
                content.to_csv(staged, index=False, float_format="%.10g", lineterminator="\n")
            if not overwrite and final.exists() and not filecmp.cmp(staged, final, shallow=False):
                raise InputError(
                    f"{final} exists, and differs from what was fetched.",
                    "Give another --output folder, or --overwrite.",
                )
        return [Path(staging, name).replace(folder / name) for name in files]
