"""What a report says of its maps."""

from distvote.figures.geojson import Outlines
from distvote.readers.spelling import listing


def map_notes(outlines: Outlines | None, wanted: int = 0, most: int = 0) -> list[str]:
    """Of `wanted` maps, at `most` are drawn."""
    if outlines is None:
        notes = ["Each square is a district, in order of number or name and not of location."]
    else:
        notes = [f"Outlines: {outlines.credit.removesuffix('.')}."]
        if outlines.missing:
            notes.append(f"The file has no outline for {listing(outlines.missing)}.")
    notes.append("Point at a district to see its numbers.")
    if wanted > most:
        notes.append(f"The first {most} of {wanted} groups are mapped; the tables have them all.")
    return [" ".join(notes)]
