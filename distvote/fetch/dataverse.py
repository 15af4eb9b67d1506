"""The Cooperative Election Study and MIT Election Lab's returns, from Harvard Dataverse."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from distvote.errors import InputError, RunError
from distvote.fetch.download import Checksum, Downloads, Refusal
from distvote.fetch.saving import Folder, reporting_disk_errors, save
from distvote.readers import mit
from distvote.readers.spelling import listing
from distvote.readers.table import read_table
from distvote.runner.progress import say

SERVER = "https://dataverse.harvard.edu"
_CUMULATIVE_CES = "10.7910/DVN/II2DB6"
_YEARLY_CES = {
    2012: "10.7910/DVN/HQEVPK",
    2014: "10.7910/DVN/XFXJVY",
    2016: "10.7910/DVN/GDF6Z0",
    2018: "10.7910/DVN/ZSBZ7K",
    2020: "10.7910/DVN/E9N6PH",
    2022: "10.7910/DVN/PR4L8P",
    2024: "10.7910/DVN/X11EP6",
}
_MIT = {"house": "10.7910/DVN/IG0UN2", "senate": "10.7910/DVN/PEJ5QU"}
_ALGORITHMS = {"MD5": "md5", "SHA-1": "sha1", "SHA-256": "sha256", "SHA-512": "sha512"}


@dataclass(frozen=True)
class _File:
    """A file as it was uploaded, not the tab-separated copy that Dataverse makes of a table."""

    id: int
    name: str
    size: int
    checksum: Checksum
    converted: bool


@reporting_disk_errors()
def fetch_ces(
    year: int | None = None,
    output: Folder = ".",
    *,
    refresh: bool = False,
    overwrite: bool = False,
    server: str | None = None,
) -> list[Path]:
    """Save the cumulative CES, or one election year's common content, as published."""
    if year is None:
        doi = _CUMULATIVE_CES
        patterns = [rf".*cumulative.*\d{{4}}\.{kind}" for kind in ("feather", "dta", "rds")]
    elif year in _YEARLY_CES:
        doi = _YEARLY_CES[year]
        # Stata files label their answers, and "vv" marks the release with validated turnout.
        marks, kinds = ("(vv|validated).*", ""), ("dta", "sav", "csv")
        patterns = [rf".*common.*{mark}\.{kind}" for mark in marks for kind in kinds]
    else:
        raise InputError(
            f"distvote knows no yearly CES of {year}.",
            f"Give one of {', '.join(map(str, _YEARLY_CES))}, or no year for the cumulative file.",
        )
    name, path = _download(server or SERVER, doi, patterns, refresh, "name it in `survey.path`")
    return save({name: path}, output, overwrite)


@reporting_disk_errors()
def fetch_mit(
    chamber: str = "house",
    output: Folder = ".",
    *,
    file: str | Path | None = None,
    refresh: bool = False,
    overwrite: bool = False,
    server: str | None = None,
) -> list[Path]:
    """Save a chamber's returns as published, and as a table with one row per seat and year.

    `file` is a copy that was downloaded by hand, of which only the table is made.
    """
    if chamber not in _MIT:
        raise InputError(f"There are no returns for {chamber!r}.", "Give house or senate.")
    saved = []
    if file is None:
        patterns = [rf"\d{{4}}-\d{{4}}-{chamber}.*\.(csv|tab)"]
        then = "name it in `elections.path`, or convert it with --file"
        name, path = _download(server or SERVER, _MIT[chamber], patterns, refresh, then)
        saved = save({name: path}, output, overwrite)
    return saved + save({f"{chamber}_seats.csv": _seats(file or saved[0])}, output, overwrite)


def _seats(source: str | Path) -> pd.DataFrame:
    returns = mit.convert_returns(read_table(source, optional=mit.COLUMNS))
    say("\n".join(returns.notes))
    return returns.seats


def _download(
    server: str, doi: str, patterns: Sequence[str], refresh: bool, then: str
) -> tuple[str, Path]:
    """The name and cached copy of the data set's newest file that fits the earliest pattern."""
    downloads, server = Downloads(refresh), server.rstrip("/")
    by_hand = f"Download the file in a browser from https://doi.org/{doi}, and {then}."
    try:
        files = downloads.json(
            f"{server}/api/datasets/:persistentId/", {"persistentId": f"doi:{doi}"}, _list_files
        )
        fitting = ([f for f in files if re.fullmatch(p, f.name, re.I)] for p in patterns)
        found = next(filter(None, fitting), None)
        if found is None:
            names = listing(file.name for file in files)
            raise RunError(f"None of the files of doi:{doi} is the expected one: {names}.", by_hand)
        file = max(found, key=lambda file: file.id)
        query = {"format": "original"} if file.converted else {}
        url = f"{server}/api/access/datafile/{file.id}"
        path = downloads.file(url, query, file.name, file.size, file.checksum)
    except Refusal as refusal:
        if refusal.status != 200 and "guestbook" in refusal.text.lower():
            fault = f"The publisher of doi:{doi} asks you to sign its guestbook."
            raise RunError(fault, by_hand) from None
        raise RunError(refusal.fault, by_hand) from None
    say(f"{file.name} is from https://doi.org/{doi}, which gives its terms and citation.")
    return file.name, path


def _list_files(answer: Any) -> list[_File]:
    files = []
    for entry in answer["data"]["latestVersion"]["files"]:
        about = entry["dataFile"]
        name = about.get("originalFileName") or about["filename"]
        checksum = about["checksum"]  # For a converted table too, it is that of the original.
        files.append(
            _File(
                int(about["id"]),
                re.split(r"[/\\:]", name)[-1],
                int(about.get("originalFileSize") or about["filesize"]),
                Checksum(_ALGORITHMS[checksum["type"]], checksum["value"]),
                "originalFileFormat" in about,
            )
        )
    return files
