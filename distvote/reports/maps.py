"""What a report says of its districts and maps."""

from distvote.figures.geojson import Outlines
from distvote.figures.maps import store_districts
from distvote.figures.summaries import Summaries
from distvote.readers.spelling import listing
from distvote.readers.states import STATES
from distvote.reports.wording import counted


def describe_districts(found: Summaries) -> str:
    """Such as `27 districts of New York`."""
    districts = store_districts(found)
    text = counted(len(districts), "district")
    if found.job["geography"] == "custom" or "state" not in districts.coords:
        return text
    first, *others = set(districts["state"].to_numpy())
    return f"{text} of {f'{len(others) + 1} states' if others else STATES[first].name}"


def map_notes(outlines: Outlines | None, wanted: int = 0, most: int = 0) -> list[str]:
    """Of `wanted` maps, at `most` are drawn."""
    if outlines is None:
        notes = ["Each square is a district, in order of number or name and not of location."]
    else:
        notes = [f"Outlines: {outlines.credit.removesuffix('.')}."]
        if outlines.missing:
            notes.append(f"The file has no outline for {listing(outlines.missing)}.")
    if outlines is None or not outlines.is_intricate:
        notes.append("Point at a district to see its numbers.")
    if wanted > most:
        notes.append(f"The first {most} of {wanted} groups are mapped; the tables have them all.")
    return [" ".join(notes)]
