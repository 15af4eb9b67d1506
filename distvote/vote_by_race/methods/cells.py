"""The cube of every cell's share in every draw, which is computed on demand and never stored."""

import dask.array
import numpy as np
import xarray as xr

DISTRICTS_PER_CHUNK = 8
_VALUES_PER_CHUNK = 2_000_000


def with_cells(results: xr.DataTree) -> xr.DataTree:
    """Add the group `cells`: the lazy `share` of each cell, and the `voters` that weight it."""
    known, shifts = results["constant_data"].to_dataset(), results["shifts"].to_dataset()
    weight = known["weight"]
    draws = max(1, _VALUES_PER_CHUNK // (DISTRICTS_PER_CHUNK * weight[0].size))
    chunks = {"calibration": 1, "chain": 1, "draw": draws, "district": DISTRICTS_PER_CHUNK}

    def operand(array: xr.DataArray) -> list:
        """The array in the cube's chunks, and its dimensions."""
        return [array.chunk({dim: chunks.get(str(dim), -1) for dim in array.dims}).data, array.dims]

    operands = [
        *operand(results["posterior"].to_dataset()["coefficients"]),
        *operand(known["cell_design"]),
        *operand(shifts["district_shift"]),
    ]
    if "target_shift" in shifts:
        operands += operand(
            shifts["calibration"]
            .copy(data=shifts["calibration"] == "two-way")
            .drop_vars("calibration")
        )
        operands += operand(shifts["target_shift"]) + operand(known["target_of"])
    dims = ("calibration", "chain", "draw", *weight.dims)
    meta = np.empty((0,) * len(dims))
    cube = dask.array.blockwise(_cell_shares, dims, *operands, concatenate=True, meta=meta)
    share = xr.DataArray(cube, {**shifts["district_shift"].coords, **weight.coords}, dims)
    results = results.copy()
    results["cells"] = xr.Dataset({"share": share, "voters": weight})
    return results


def _cell_shares(
    coefficients: np.ndarray,
    design: np.ndarray,
    district_shift: np.ndarray,
    is_two_way: np.ndarray | bool = False,
    target_shift: np.ndarray | None = None,
    target_of: np.ndarray | None = None,
) -> np.ndarray:
    """One chunk: (1, 1, draw, district, cell variables)."""
    cells = design.reshape(-1, design.shape[-1])
    logits = coefficients.reshape(-1, cells.shape[1]).astype(float) @ cells.T
    logits += district_shift.reshape(-1, 1)
    logits = logits.reshape(*district_shift.shape, *design.shape[:-1])
    if is_two_way and target_shift is not None and target_of is not None:
        # A last shift of zero, for the −1 of cells that have no target.
        padded = np.pad(target_shift, [(0, 0), (0, 0), (0, 1)])
        for table in target_of:
            logits += np.take(padded, table, axis=-1)
    # In place, and with NumPy's vectorised exponential: several times as fast as `expit`.
    with np.errstate(over="ignore"):
        np.exp(np.negative(logits, out=logits), out=logits)
    logits += 1
    return np.reciprocal(logits, out=logits)
