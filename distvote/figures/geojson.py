"""Districts' outlines from a user's GeoJSON file."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from distvote.errors import InputError
from distvote.readers.districts import STATE_COLUMNS, Geography, natural_key, parse_district
from distvote.readers.spelling import as_text, fold, listing
from distvote.readers.states import SPELLINGS

MAX_BYTES = 500_000_000
_PIXELS = 1000
_MOST_VECTOR_CORNERS = 20_000
# The scales of a far state, and the longitude and latitude to which its middle moves.
_INSETS = {"AK": ([0.22, 0.37], [-117.0, 26.0]), "HI": ([1.0, 1.0], [-106.0, 25.5])}
type Rings = list[np.ndarray]


@dataclass(frozen=True)
class Outlines:
    """Each district's rings on a plane, outer ones anticlockwise and holes clockwise."""

    rings: Mapping[str, Rings]
    missing: Sequence[str]
    """The districts that the file lacks."""
    credit: str
    """The file's name, with any attribution and licence that it states."""

    @property
    def is_intricate(self) -> bool:
        """Whether a picture of the shapes would be much smaller than their outlines."""
        return len(_corners(self.rings)) > _MOST_VECTOR_CORNERS


def read_outlines(
    path: str | os.PathLike[str],
    districts: Sequence[str],
    key: str | None = None,
    geography: Geography = "congress",
) -> Outlines:
    """The outlines of `districts`, named by the property `key` or else by the best-matching one.

    >>> import tempfile
    >>> shape = {"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 0]]]}
    >>> features = [{"properties": {"GEOID": "4828"}, "geometry": shape}]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "map.json").write_text(json.dumps({"features": features}))
    ...     list(read_outlines(f"{folder}/map.json", ["TX-28"]).rings)
    ['TX-28']
    """
    path = Path(path)
    document = _load(path)
    try:
        features = [feature for feature in document["features"] if feature.get("geometry")]
        properties = [{"id": f.get("id"), **(f.get("properties") or {})} for f in features]
        labels = _match(path, properties, districts, key, geography)
        rings: dict[str, Rings] = defaultdict(list)
        for label, feature in zip(labels, features, strict=True):
            if label is not None:
                rings[label] += _rings(feature["geometry"])
        drawn = _simplified(_projected({d: own for d, own in rings.items() if own}, geography))
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, IndexError, ValueError) as error:
        raise InputError(
            f"{path} is not a GeoJSON collection of polygons.",
            "Save the map as a FeatureCollection. TopoJSON and shapefiles need converting.",
        ) from error
    stated = [str(document[name]) for name in ("attribution", "license") if name in document]
    missing = [district for district in districts if district not in drawn]
    return Outlines(drawn, missing, " ".join([f"{path.name}.", *stated]))


def _load(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB.", "Simplify its outlines.")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not JSON: {error}.", "Save it as GeoJSON, in UTF-8."
        ) from error


def _match(
    path: Path,
    properties: Sequence[Mapping[str, Any]],
    districts: Sequence[str],
    key: str | None,
    geography: Geography,
) -> list[str | None]:
    """Each feature's district, if it is one of ours."""
    names = list(dict.fromkeys(k for own in properties for k, v in own.items() if v is not None))
    if key is not None and key not in names:
        raise InputError(f"{path} has no property {key!r}.", f"Use one of {listing(names)}.")
    known = {natural_key(district): district for district in districts}
    known |= {(fold(district),): district for district in districts}
    states = {district[:2] for district in districts}
    only_state = next(iter(states)) if len(states) == 1 else None

    def district(own: Mapping[str, Any], name: str) -> str | None:
        text = as_text(own[name]) if isinstance(own.get(name), str | int | float) else None
        if text and geography != "custom":
            stated = (
                fold(str(v)) for k, v in own.items() if k.lower().rstrip("0129") in STATE_COLUMNS
            )
            state = next((SPELLINGS[v] for v in stated if v in SPELLINGS), None)
            text = _parsed(text, geography, state) or _parsed(text, geography, state or only_state)
        return (known.get((fold(text),)) or known.get(natural_key(text))) if text else None

    found = {
        name: [district(own, name) for own in properties] for name in ([key] if key else names)
    }
    counts = {name: len(set(labels) - {None}) for name, labels in found.items()}
    if not any(counts.values()):
        raise InputError(
            f"No feature of {path} is named like {listing(districts, 3)}.",
            f"Give each feature a property with its district. It has {listing(names) or 'none'}.",
        )
    best, *rivals = [name for name, count in counts.items() if count == max(counts.values())]
    # A row number can pass for a district's number, and would put every value in the wrong place.
    for rival in rivals:
        if any(a and b and a != b for a, b in zip(found[best], found[rival], strict=True)):
            raise InputError(
                f"Both {best!r} and {rival!r} in {path} could name the districts, and they differ.",
                "Say which with --geojson-key.",
            )
    return found[best]


def _parsed(text: str, geography: Geography, state: str | None) -> str | None:
    try:
        label = parse_district(text, geography, state)
    except InputError:
        return None
    return label and label.replace("-AL", "-01")


def _rings(geometry: Mapping[str, Any]) -> Iterator[np.ndarray]:
    if geometry["type"] == "GeometryCollection":
        for part in geometry["geometries"]:
            yield from _rings(part) if "Polygon" in part["type"] else ()
        return
    coordinates = geometry["coordinates"]
    for polygon in {"Polygon": [coordinates], "MultiPolygon": coordinates}[geometry["type"]]:
        for index, corners in enumerate(polygon):
            ring = np.array([corner[:2] for corner in corners], float)
            if not np.isfinite(ring).all():
                raise ValueError("a corner is not a number")
            yield ring if (signed_area(ring) > 0) == (index == 0) else ring[::-1]


def signed_area(ring: np.ndarray) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _projected(rings: Mapping[str, Rings], geography: Geography) -> Mapping[str, Rings]:
    """Degrees become equal distances at the middle latitude. Other units are left alone."""
    corners = _corners(rings)
    if (np.abs(corners) > (180.01, 90.01)).any():
        return rings
    if np.ptp(corners[:, 0]) > 300:  # The Aleutians cross the date line.
        rings = {d: [r - (r[:, :1] > 0) * [360, 0] for r in own] for d, own in rings.items()}
    for state, (scale, place) in _INSETS.items():
        far = {d: own for d, own in rings.items() if d.startswith(f"{state}-")}
        if geography != "custom" and 0 < len(far) < len(rings):
            middle = np.median(_corners(far), axis=0)
            if middle[0] < -135:  # Unless the file has moved it already.
                moved = {d: [(r - middle) * scale + place for r in own] for d, own in far.items()}
                rings = {**rings, **moved}
    latitudes = _corners(rings)[:, 1]
    squeeze = [math.cos(math.radians((latitudes.min() + latitudes.max()) / 2)), 1]
    return {district: [ring * squeeze for ring in own] for district, own in rings.items()}


def _simplified(rings: Mapping[str, Rings]) -> dict[str, Rings]:
    """Corners snapped to a fine grid. Neighbours snap alike, so no slivers open between them."""
    corners = _corners(rings)
    pixel = np.ptp(corners, axis=0).max() / _PIXELS or 1.0
    simple = {}
    for district, own in rings.items():
        snapped = [np.round((ring - corners[0]) / pixel) for ring in own]
        kept = [ring[np.r_[True, np.diff(ring, axis=0).any(axis=1)]] for ring in snapped]
        simple[district] = [ring for ring in kept if len(ring) > 3] or [snapped[0][:4]]
    return simple


def _corners(rings: Mapping[str, Rings]) -> np.ndarray:
    return np.concatenate([ring for own in rings.values() for ring in own])
