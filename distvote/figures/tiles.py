"""A cartogram with one square for each district, computed for any set of districts.

Each state is a block of squares in reading order. Two blocks keep apart along the axis on which
their states lie furthest apart, and a linear program then draws neighbours together. So blocks
never overlap and north stays up, whatever the apportionment.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog

from distvote.readers.districts import natural_key

_GAP = 0.5
HEADING = 1.25
"""The room above a block for its name, in squares."""

# A sketch of the states, which evens out their sizes. North is up.
_SKETCH = """
.  .  .  .  .  .  .  .  .  .  .  ME
.  .  .  .  .  .  .  .  .  .  VT NH
WA ID MT ND MN WI .  MI .  NY MA .
OR NV WY SD IA IL IN OH PA NJ CT RI
CA UT CO NE MO KY WV VA MD DE .  .
.  AZ NM KS AR TN .  NC .  .  .  .
.  .  .  OK LA MS AL GA SC .  .  .
AK HI .  TX .  .  .  .  FL .  .  .
"""
_PLACES = {
    state: (column, row)
    for row, line in enumerate(_SKETCH.strip().splitlines())
    for column, state in enumerate(line.split())
    if state != "."
}


def tile_layout(districts: Sequence[str], areas: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Each district's `area`, and the top left corner of its unit square, with `y` running down.

    Districts labelled like `TX-28` form states, placed as on a map. Others form the blocks that
    `areas` gives, in rows, or else one block.

    >>> tile_layout(["OR-01", "OR-02", "WA-01", "WA-02"])
          area    x     y
    OR-01   OR  0.0  2.75
    OR-02   OR  1.0  2.75
    WA-01   WA  0.0  0.00
    WA-02   WA  1.0  0.00
    """
    labels = sorted(set(districts), key=lambda label: (natural_key(label), label))
    in_states = areas is None and all(d[:2] in _PLACES and d[2:3] == "-" for d in labels)
    area = pd.Series([d[:2] if in_states else (areas or {}).get(d, "") for d in labels], labels)
    seats = area.value_counts(sort=False)
    columns = seats.map(lambda count: _columns(count, alone=len(seats) == 1))
    rows = -(-seats // columns)
    # A lone square is narrower than its name.
    widths = np.maximum(columns, 1.5 if in_states else 3) + _GAP
    sizes = np.column_stack([widths, rows + HEADING + _GAP])
    corners = (
        _as_on_a_map(tuple(seats.index), tuple(map(tuple, sizes))) if in_states else _in_rows(sizes)
    )
    corner = pd.DataFrame(corners - corners.min(axis=0), seats.index).loc[area].to_numpy()
    row, column = np.divmod(area.groupby(area).cumcount(), area.map(columns))
    return pd.DataFrame({"area": area, "x": corner[:, 0] + column, "y": corner[:, 1] + row})


def _columns(seats: int, alone: bool) -> int:
    if alone and 40 <= seats <= 130:
        return 10  # So that a district's number gives its place.
    columns = math.ceil(math.sqrt(2 * seats)) if alone else round(math.sqrt(0.9 * seats))
    return min(seats, max(2, columns))


def _in_rows(sizes: np.ndarray) -> np.ndarray:
    limit = max(sizes[:, 0].max(), math.sqrt(1.8 * sizes.prod(axis=1).sum()))
    corners, x, y, bottom = [], 0.0, 0.0, 0.0
    for width, height in sizes:
        if x + width > limit:
            x, y = 0.0, bottom
        corners.append((x, y))
        x, bottom = x + width, max(bottom, y + height)
    return np.array(corners)


@lru_cache(maxsize=8)
def _as_on_a_map(states: tuple[str, ...], blocks: tuple[tuple[float, float], ...]) -> np.ndarray:
    """The blocks' corners, from their (width, height)."""
    sizes = np.array(blocks)
    if len(states) == 1:
        return np.zeros((1, 2))
    places = np.array([_PLACES[state] for state in states])
    pairs = np.array(list(combinations(range(len(states)), 2)))
    offsets = places[pairs[:, 1]] - places[pairs[:, 0]]
    room = (sizes[pairs[:, 0]] + sizes[pairs[:, 1]]) / 2
    # A diagonal pair parts along the axis that needs less room.
    parting = (np.abs(offsets) - 1e-3 * room).argmax(axis=1)
    pull = 1 / (offsets**2).sum(axis=1) ** 2
    centres = [
        _spread(pairs, np.sign(offsets[:, axis]), room[:, axis], parting == axis, pull)
        for axis in (0, 1)
    ]
    return (np.column_stack(centres) - sizes / 2).round(6)


def _spread(
    pairs: np.ndarray, order: np.ndarray, room: np.ndarray, parted: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """Centres c along one axis that minimise Σ pull × |c_j − c_i| over the pairs (i, j).

    A parted pair lies `room` apart in its `order`; any other pair just keeps its order.
    """
    count, blocks = len(pairs), pairs.max() + 1
    ends = (np.repeat(np.arange(count), 2), pairs.ravel())
    difference = sparse.csr_array((np.tile([-1.0, 1.0], count), ends))
    distance = sparse.eye_array(count)
    solved = linprog(
        np.concatenate([np.zeros(blocks), pull]),
        sparse.block_array(
            [
                [difference, -distance],
                [-difference, -distance],
                [-sparse.diags_array(order.astype(float)) @ difference, None],
            ]
        ),
        np.concatenate([np.zeros(2 * count), -room * parted]),
    )
    return np.asarray(solved.x[:blocks])
