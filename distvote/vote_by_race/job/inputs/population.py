"""The population tables together: what each adds, and whether they count the same people."""

from dataclasses import replace

import numpy as np
import xarray as xr

from distvote.errors import InputError
from distvote.readers.categories import category
from distvote.readers.spelling import listing
from distvote.vote_by_race.job.inputs.census import CensusTable, read_census_table
from distvote.vote_by_race.job.inputs.reading import Reading

MOST_DISAGREEMENT = 0.10
"""How far two counts of a district's adults may differ."""


def read_margins(reading: Reading, joint: CensusTable) -> list[CensusTable]:
    """The margins, in an order in which each adds one variable, whatever the job's order."""
    waiting = [
        read_census_table(reading, f"population.margins[{position}]", files, joint.districts)
        for position, files in enumerate(reading.spec.population.margins)
    ]
    known, margins, order = set(joint.variables), [], list(reading.variables)

    def added(table: CensusTable) -> list[str]:
        return [name for name in table.variables if name not in known]

    while waiting:
        waiting.sort(key=lambda table: (len(added(table)), [*map(order.index, added(table))]))
        margin = waiting.pop(0)
        if len(added(margin)) != 1:
            raise InputError(
                f"{margin.name} is by {listing(margin.variables)}, and the other tables already "
                f"have {listing(name for name in order if name in known)}.",
                "Give each margin exactly one cell variable that the other tables lack.",
            )
        known.update(margin.variables)
        margins.append(margin)
    if missing := [name for name in order if name not in known]:
        raise InputError(
            f"No population table has {listing(missing)}: {joint.name} is by "
            f"{listing(joint.variables)}.",
            "Add a table to `population.margins`, name the column in `population.columns`, or "
            "list only the other variables in `cells.variables`.",
        )
    return margins


def reconcile(
    reading: Reading, tables: list[CensusTable], adults: xr.DataArray | None
) -> list[CensusTable]:
    """The joint table, first in `tables`, and the margins, with no overlap and one total."""
    if reading.spec.population.overlap:
        tables = _remove_overlap(reading, tables, adults)
    joint, *margins = tables
    totals = _totals(joint)
    if (totals == 0).any():
        raise InputError(
            f"{joint.name} counts nobody in {listing(totals.district.values[totals == 0], 6)}.",
            "Remove districts that have no adults.",
        )
    for position, margin in enumerate(margins):
        _compare_totals(reading, joint, _totals(margin), margin.name, margin)
        for earlier in tables[: position + 1]:
            _refuse_people_from_nowhere(earlier, margin)
    if adults is None:
        return tables
    _compare_totals(reading, joint, adults, "the results' column of adults")
    return [replace(joint, counts=joint.counts * (adults / totals)), *margins]


def read_citizens(reading: Reading, tables: list[CensusTable]) -> xr.DataArray | None:
    """The share of each district's adults of each race who are citizens."""
    files = reading.spec.population.citizens
    if files is None:
        return None
    citizens = read_census_table(reading, "population.citizens", files, tables[0].districts)
    if "race" not in citizens.variables:
        raise InputError(
            f"{citizens.name} is not by race, or race is not a cell variable.",
            "Give `population.citizens` by district and race.",
        )
    totals = _totals(tables[0])
    ratio = _totals(citizens) / totals
    if (wrong := (ratio > 1 + MOST_DISAGREEMENT) | (ratio < MOST_DISAGREEMENT)).any():
        district = wrong.idxmax("district").item()
        raise InputError(
            f"{citizens.name} has {_totals(citizens).loc[district].item():,.0f} citizens in "
            f"{district}, which has {totals.loc[district].item():,.0f} adults.",
            "Give the number of citizens aged 18 and over.",
        )
    by_race = next(table for table in tables if "race" in table.variables)
    adults = _totals(by_race, "race") * (totals / _totals(by_race))
    shares = (_totals(citizens, "race") / adults.where(adults > 0)).fillna(1.0)
    if capped := int((shares > 1).sum()):
        reading.notes.append(
            f"{citizens.name} has more citizens than adults in {capped:,} groups of a district, "
            "in which all adults are taken as citizens."
        )
    return shares.clip(max=1).rename("citizens")


def eligible_share(tables: list[CensusTable], citizens: xr.DataArray) -> xr.DataArray:
    """The share of each district's adults who are citizens."""
    by_race = next(table for table in tables if "race" in table.variables)
    return (_totals(by_race, "race") * citizens).sum("race") / _totals(by_race)


def _totals(table: CensusTable, *by: str) -> xr.DataArray:
    return table.counts.sum([name for name in table.variables if name not in by])


def _remove_overlap(
    reading: Reading, tables: list[CensusTable], adults: xr.DataArray | None
) -> list[CensusTable]:
    """Take the race table's excess from "some other race", and then from Black."""
    by_race = next((table for table in tables if "race" in table.variables), None)
    without = next((table for table in tables if "race" not in table.variables), None)
    shared = [n for n in by_race.variables if n in without.variables] if by_race and without else []
    true_totals = _totals(without, *shared) if without else adults
    if by_race is None or true_totals is None:
        raise InputError(
            "`population.overlap` needs a table by race, and another count of the same adults.",
            "Add a population table that is not by race, or `adults` to the results' turnout.",
        )
    within = [name for name in by_race.variables if name not in shared]
    excess = (_totals(by_race, *shared) - true_totals).clip(min=0)
    counts = by_race.counts
    black = [label for label in counts.race.values if category("race", label) == "Black"]
    for pool in (by_race.unspecified, counts.where(counts.race.isin(black), 0)):
        available = pool.sum(within)
        taken = excess.clip(max=available)
        counts = (counts - pool * (taken / available.where(available > 0, 1))).clip(min=0)
        excess = excess - taken
    removed = (by_race.counts - counts).sum().item()
    reading.notes.append(f"{removed:,.0f} adults counted twice in {by_race.name} were removed.")
    return [replace(table, counts=counts) if table is by_race else table for table in tables]


def _compare_totals(
    reading: Reading,
    joint: CensusTable,
    other: xr.DataArray,
    name: str,
    margin: CensusTable | None = None,
) -> None:
    totals = _totals(joint)
    # Relative to the smaller, so that it does not matter which table is the joint one.
    gap = np.abs(totals - other) / np.minimum(totals, other).clip(min=1e-9)
    district, worst = gap.idxmax("district").item(), gap.max().item()
    if worst <= MOST_DISAGREEMENT + 1e-12:
        if worst >= 0.0005:
            reading.notes.append(
                f"{joint.name} and {name} differ on a district's adults by up to {worst:.1%} "
                f"({district})."
            )
        return
    own, theirs = totals.loc[district].item(), other.loc[district].item()
    larger = joint if own > theirs else margin
    remedy = "Use tables that count everyone aged 18 and over, on the same district map."
    if larger and "race" in larger.variables and not reading.spec.population.overlap:
        remedy += (
            " The Census race-alone tables count most Hispanic adults twice: for those, set "
            '`population.overlap = "hispanic"`.'
        )
    raise InputError(
        f"{district} has {own:,.0f} adults in {joint.name} and {theirs:,.0f} in {name}. They "
        f"differ by more than {MOST_DISAGREEMENT:.0%} in {int((gap > MOST_DISAGREEMENT).sum()):,} "
        f"of {gap.size:,} districts.",
        remedy,
    )


def _refuse_people_from_nowhere(earlier: CensusTable, margin: CensusTable) -> None:
    shared = [name for name in margin.variables if name in earlier.variables]
    wrong = (_totals(margin, *shared) > 0) & (_totals(earlier, *shared) == 0)
    if wrong.any():
        cell = wrong[tuple(np.argwhere(wrong.values)[0])]
        where = ", ".join(f"{name} {cell[name].item()}" for name in wrong.dims)
        raise InputError(
            f"{margin.name} counts people in {where}, where {earlier.name} has nobody.",
            "Add the missing rows, or use tables of the same year and districts.",
        )
