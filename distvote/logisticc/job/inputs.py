"""Reads the elections of a `logisticc` job, and works out which refits they allow."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from distvote.errors import InputError
from distvote.jobs.kind import Inputs
from distvote.logisticc.job.spec import LogisticcSpec
from distvote.logisticc.methods import refits
from distvote.logisticc.methods.covariates import NATIONAL_COVARIATES, code_covariates, link_seats
from distvote.logisticc.methods.design import is_fitted, require_contests
from distvote.logisticc.methods.elections import Elections, clean_elections, wanted_columns
from distvote.logisticc.methods.fitting import DRAWS
from distvote.logisticc.methods.observed import continuing_seats, has_result
from distvote.logisticc.methods.refits import FEWEST_ELECTIONS, Refit
from distvote.readers import mit
from distvote.readers.spelling import listing
from distvote.readers.table import Table, read_table

MAX_SEAT_DRAWS = 50_000_000
"""Chains × draws × the seats of one fit, which a worker holds at once."""
_WHOLE_CHAMBER = 0.9
"""The share of its greatest size below which a chamber is taken to lack seats."""


@dataclass(frozen=True)
class ElectionData:
    elections: Elections
    refits: Sequence[Refit] = field(compare=False)


def read_inputs(spec: LogisticcSpec) -> Inputs[ElectionData]:
    table, source_notes = _read_panel(spec)
    elections = clean_elections(
        table,
        spec.geography,
        covariates=spec.model.covariates,
        state=spec.elections.state,
        term=spec.elections.term,
        redistricted=spec.elections.redistricted,
        presidents={year: 1 if party == "D" else -1 for year, party in spec.presidents.items()},
    )
    try:
        chosen, skipped = _choose_refits(spec, elections)
        left_out = _check_refits(spec, elections, chosen)
    except InputError as error:
        raise InputError(f"{table.name}: {error.fault}", error.remedy) from None
    notes = [*source_notes, *_describe(spec, elections, chosen), *skipped, *left_out]
    notes += _describe_continuing(elections, chosen)
    return Inputs(ElectionData(elections, chosen), {"elections": table.rows}, notes)


def _read_panel(spec: LogisticcSpec) -> tuple[Table, list[str]]:
    """The job's file, as a table with one row for each seat and year, and notes on making it."""
    required, optional = wanted_columns(spec.geography, spec.model.covariates)
    wanted = [*required, *optional, *mit.COLUMNS]
    table, notes = read_table(spec.elections.path, ["year"], wanted, key="elections"), []
    if mit.is_candidate_level(table):
        returns = mit.convert_returns(table)
        seats = read_table(returns.seats, every_column=True)
        seats.name, seats.rows = table.name, table.rows
        table, notes = seats, returns.notes
    for column in required:
        table.require(column)
    return table, notes


def _choose_refits(spec: LogisticcSpec, elections: Elections) -> tuple[list[Refit], list[str]]:
    """The refits, and a note on each decade that has too few elections."""
    ahead = []
    if forecast := spec.forecast:
        ahead = [refits.ahead(elections, y, forecast.window) for y in sorted(set(forecast.years))]
    chosen, skipped = [], []
    for decade in refits.decades(elections, spec.years):
        if len(decade) < FEWEST_ELECTIONS:
            skipped.append(", ".join(map(str, decade)))
            continue
        years = [year for year in decade if year not in {refit.target for refit in ahead}]
        chosen += [refits.held_out(elections, year, spec.years) for year in years]
        chosen.append(refits.in_sample(decade))
    if not chosen and not ahead:
        within = f" within years = {list(spec.years)}" if spec.years else ""
        raise InputError(
            f"no decade has {FEWEST_ELECTIONS} elections to fit{within}. "
            f"It has {'; '.join(skipped) or 'none with a contested seat under unchanged lines'}.",
            "Add elections, or widen `years`. A decade's first election supplies lags only, "
            "unless elections.redistricted = false.",
        )
    reason = f"a decade needs {FEWEST_ELECTIONS} elections to fit"
    return chosen + ahead, [f"Skipped {years}: {reason}." for years in skipped]


def _check_refits(spec: LogisticcSpec, elections: Elections, chosen: Sequence[Refit]) -> list[str]:
    """Refuse a fit that is too small or too large, and note the covariates that fits leave out."""
    seats = link_seats(elections.until(max(refit.last_year for refit in chosen)))
    names = [
        name
        for name in dict.fromkeys(n for v in spec.chosen_variants().values() for n in v.covariates)
        if name not in ("intercept", "lag", *NATIONAL_COVARIATES)
    ]
    coded = code_covariates(seats.assign(lag=seats["lag_share"] - 0.5), names)
    draws = spec.sampling.chains * (spec.sampling.draws or DRAWS)
    constant = np.zeros(len(names), int)
    for refit in chosen:
        fitted = is_fitted(seats, refit)
        require_contests(seats[fitted], refit)
        if draws * fitted.sum() > MAX_SEAT_DRAWS:
            raise InputError(
                f"{draws:,} draws of {fitted.sum():,} seats exceed the limit of "
                f"{MAX_SEAT_DRAWS:,} values in one fit.",
                "Lower sampling.draws or sampling.chains.",
            )
        constant += np.ptp(coded[fitted], axis=0) == 0
    notes = []
    for count in sorted(set(constant) - {0}, reverse=True):
        fits = (
            "every fit" if count == len(chosen) else f"{count} of each variant's {len(chosen)} fits"
        )
        which = ", ".join(np.array(names)[constant == count])
        notes.append(f"Covariates left out of {fits}, being absent or constant: {which}.")
    return notes


def _describe(spec: LogisticcSpec, elections: Elections, chosen: Sequence[Refit]) -> list[str]:
    seats = elections.seats
    statuses = seats["status"].value_counts()
    kinds = [refit.kind for refit in chosen]
    notes = [
        f"{seats['year'].nunique()} elections from {seats['year'].min()} to {seats['year'].max()}, "
        f"with {elections.term}-year terms. Seats: "
        f"{', '.join(f'{count:,} {status}' for status, count in statuses.items())}. "
        "Only contested and uncontested seats are fitted; all are forecast.",
        f"Refits for each of {listing(spec.chosen_variants(), 10)}: "
        f"{', '.join(f'{kinds.count(kind)} {kind}' for kind in dict.fromkeys(kinds))}.",
    ]
    targets = {refit.target for refit in chosen}
    for year in sorted(set(seats["year"]) - set(elections.years_with_votes) - targets):
        notes.append(f"{year} has no votes. To forecast it, add it to forecast.years.")
    if "beta" in spec.variants and spec.sampling.engine != "stan":
        notes.append("The beta variant runs on the Stan engine.")
    return notes


def _describe_continuing(elections: Elections, chosen: Sequence[Refit]) -> list[str]:
    """Note where a staggered chamber's totals lack seats, or rest on an older result."""
    up = elections.seats.groupby("year").size()
    continuing = {year: continuing_seats(elections, year) for year in up.index}
    if not any(map(len, continuing.values())):
        return []
    size = up + [len(seats) for seats in continuing.values()]
    notes = []
    for year in sorted({refit.target for refit in chosen if refit.target}):
        if size[year] < _WHOLE_CHAMBER * size.max():
            notes.append(
                f"The totals of {year} cover {size[year]:,} seats, of up to {size.max():,} in "
                f"other years. Give every election from {year - elections.term + 1} on."
            )
        if undecided := (~has_result(continuing[year])).sum():
            notes.append(
                f"Seats not up in {year} whose last election has no result: {undecided:,}. "
                "They count by the result before it, so the totals' intervals are too narrow."
            )
    return notes
