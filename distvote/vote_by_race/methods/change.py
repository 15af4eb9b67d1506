"""Change between two elections, in the districts whose lines held."""

from collections.abc import Collection, Sequence

import numpy as np
import xarray as xr

from distvote.errors import InputError
from distvote.inference.summary import SAMPLE
from distvote.vote_by_race.methods.constraints import area_levels, constant_data
from distvote.vote_by_race.methods.quantities import By, Where, share

# States whose congressional lines changed between censuses, by the first election on new lines.
_REDRAWN = {
    2016: "FL NC VA",
    2018: "PA",
    2020: "NC",
    2024: "AL GA LA NC NY",
}
_KNOWN_YEARS = range(2012, 2025)
_NEW_APPORTIONMENT = 2022


def change(
    earlier: xr.DataTree,
    later: xr.DataTree,
    by: By = ("district", "race"),
    where: Where | None = None,
    *,
    redrawn: Collection[str] | None = None,
) -> xr.DataArray:
    """The later share less the earlier, draw by draw, in the districts that both have.

    `redrawn` lists districts or whole areas to leave out. For congressional jobs whose years lie
    in 2012 to 2024, it defaults to the states that were redrawn in between.

    >>> from distvote.vote_by_race import example_results
    >>> results = example_results()
    >>> change(results, results, redrawn=["TX"])["state"].isin("TX").any().item()
    False
    """
    places = [constant_data(results)["district"] for results in (earlier, later)]
    shared = places[0].isel(district=places[0].isin(places[1]).to_numpy())
    if redrawn is None:
        left_out = _known_redrawn(earlier, later, places)
    else:
        left_out = list(redrawn)
        known = {
            label
            for place in places
            for level in area_levels(place)
            for label in place[level].values
        }
        if unknown := [label for label in left_out if label not in known]:
            raise InputError(f"Neither store has the redrawn area {unknown[0]!r}.", "Correct it.")
    is_redrawn = np.any([shared[level].isin(left_out) for level in area_levels(shared)], axis=0)
    wanted = (where or {}).get("district", shared.to_numpy())
    held = [label for label in shared.to_numpy()[~is_redrawn] if np.isin(label, wanted)]
    if not held:
        raise InputError(
            "The two stores have no district in common that was not redrawn.",
            "Compare elections that were held on the same lines.",
        )
    where = {**(where or {}), "district": held}
    # Calibrations differ by more than most elections do, so both sides take the same one.
    ours, theirs = (results["estimates"].indexes["calibration"] for results in (earlier, later))
    common = [name for name in ours if name in theirs]
    is_split = "calibration" in where or "calibration" in np.atleast_1d(by)
    where.setdefault("calibration", common if is_split else common[-1:])
    before, after = (share(results, by, where) for results in (earlier, later))
    if not is_split:
        before, after = before.squeeze("calibration"), after.squeeze("calibration")
    for dim in set(before.dims) - set(SAMPLE):
        if set(before.indexes[dim]) != set(after.indexes[dim]):
            raise InputError(f"The two stores have different {dim} labels.", "Use the same cells.")
    # Jobs with one seed share their random numbers, so a draw is never paired with its namesake.
    after = after.roll(chain=1).roll(draw=after.sizes["draw"] // 2)
    return (after.reset_coords(drop=True) - before).rename("change")


def _known_redrawn(
    earlier: xr.DataTree, later: xr.DataTree, places: Sequence[xr.DataArray]
) -> list[str]:
    jobs = [results.attrs.get("job", {}) for results in (earlier, later)]
    if not all(
        job.get("geography") == "congress" and job.get("year") in _KNOWN_YEARS for job in jobs
    ):
        raise InputError(
            "Redrawn districts are known only for congressional jobs whose `year` is 2012 to 2024.",
            'List them, or their states, in --redrawn (`redrawn=` in Python). Give "" for none.',
        )
    first, last = sorted(job["year"] for job in jobs)
    states = [
        state for year, names in _REDRAWN.items() if first < year <= last for state in names.split()
    ]
    if first < _NEW_APPORTIONMENT <= last:
        for place in places:
            seats = place["state"].to_series().value_counts()
            states += list(seats.index[seats > 1])
    return states
