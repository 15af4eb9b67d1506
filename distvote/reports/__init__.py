"""Reports: one HTML file that needs no network, for a store or for a comparison."""

import os
from dataclasses import replace
from pathlib import Path

import xarray as xr

from distvote import api
from distvote.errors import InputError
from distvote.figures.maps import outlines_of
from distvote.figures.summaries import Summaries
from distvote.inference.comparison import Comparison
from distvote.reports import comparison, ecological, logisticc, vote_by_race
from distvote.reports.closing import closing_sections, convergence_warnings
from distvote.reports.page import Page, render
from distvote.store.folder import Folder
from distvote.store.root import naming_damage

_BUILDERS = {
    "vote-by-race": vote_by_race.build,
    "logisticc": logisticc.build,
    "ecological": ecological.build,
}
_EARLIER = "The job's latest run has not finished. These are the results of an earlier one."


def report(
    results: xr.DataTree | api.Store | Comparison,
    output: str | os.PathLike[str],
    *,
    interval: float = 0.8,
    geojson: str | os.PathLike[str] | None = None,
    geojson_key: str | None = None,
) -> Path:
    """Write the report of a store, or of what `compare` returned, and return its path.

    `geojson` is a file of districts' outlines, to draw in place of tiles, and `geojson_key` its
    property that names them. A comparison has no maps, and keeps the interval that it was given.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     page = report("storage/v1/ecological.zarr", f"{folder}/report.html").read_text("utf-8")
    >>> "Polarization" in page
    True
    """
    output = Path(output)
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write a report to {output}.", "Use a name that ends in .html.")
    if not output.parent.is_dir():
        raise InputError(f"Cannot write {output}: there is no such folder.", "Choose another path.")
    if not 0 < interval < 1:
        raise InputError(f"The interval is {interval}.", "Give a proportion, such as 0.8.")
    if geojson_key is not None and geojson is None:
        raise InputError("There is a GeoJSON key and no GeoJSON file.", "Give the file too.")
    if isinstance(results, Comparison):
        if geojson is not None:
            raise InputError("A comparison's report has no maps.", "Leave out the GeoJSON file.")
        page = comparison.build(results)
    elif isinstance(results, xr.DataTree):
        page = _store_page(Summaries(results, interval), geojson, geojson_key)
    else:
        with naming_damage(Folder(results)):
            page = _store_page(Summaries(results, interval), geojson, geojson_key)
        if api.status(results).state != "complete":
            page = replace(page, warnings=[*page.warnings, _EARLIER])
    text = render(page)
    try:
        output.write_text(text, "utf-8", newline="\n")
    except OSError as error:
        raise InputError(
            f"Cannot write {output}: {error.strerror}.", "Choose another path."
        ) from error
    return output


def _store_page(found: Summaries, geojson: str | os.PathLike[str] | None, key: str | None) -> Page:
    record = found.results.attrs
    if "job" not in record:
        raise InputError("These results are not a job's.", "Give a store, or what open returns.")
    page = _BUILDERS[record["kind"]](
        found, None if geojson is None else outlines_of(found, geojson, key)
    )
    warnings = convergence_warnings({"": record})
    sections = [*page.sections, *closing_sections({"": record})]
    return replace(page, sections=sections, warnings=warnings)
