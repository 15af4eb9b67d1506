"""Reading a vote-by-race job's files into `VoteData`, with every check that needs no fit."""

import pandas as pd
import xarray as xr

from distvote.errors import InputError
from distvote.jobs.kind import Inputs
from distvote.readers.spelling import listing
from distvote.vote_by_race.job.inputs import places, population, returns
from distvote.vote_by_race.job.inputs.census import read_census_table
from distvote.vote_by_race.job.inputs.data import VoteData
from distvote.vote_by_race.job.inputs.reading import Reading
from distvote.vote_by_race.job.inputs.survey import modelled, read_survey
from distvote.vote_by_race.job.inputs.targets import read_targets
from distvote.vote_by_race.job.spec import VoteByRaceSpec

__all__ = ["VoteData", "read_inputs"]


def read_inputs(spec: VoteByRaceSpec) -> Inputs[VoteData]:
    reading = Reading(spec)
    joint = read_census_table(reading, "population.joint", spec.population.joint)
    districts = joint.districts
    if spec.geography != "custom":
        states = districts["state"].unique()
        where = listing(states) if len(states) <= 12 else f"{len(states)} states"
        reading.notes.append(f"There are {len(districts):,} districts, in {where}.")
    groups = places.state_groups(spec, districts)
    margins = population.read_margins(reading, joint)

    # By the survey's column that they are the results of. The first supplies turnout.
    sections = {"outcome": ("results", spec.results), "reference": ("reference", spec.reference)}
    results = {
        answer: returns.read_results(reading, key, section, districts.index)
        for answer, (key, section) in sections.items()
        if section
    }
    election = next((r for r in results.values() if r.votes is not None), None)
    voting_age = election.adults if election else None
    tables = population.reconcile(reading, [joint, *margins], voting_age)
    citizens = population.read_citizens(reading, tables)
    adults = tables[0].counts.sum(joint.variables)
    eligible = 1.0 if citizens is None else population.eligible_share(tables, citizens)
    turnout: xr.DataArray | None = None
    for known in results.values():
        returns.check_votes(known, adults, eligible)
    if election and election.votes is not None:
        turnout = (election.votes / adults).rename("turnout")

    survey = read_survey(reading, districts.index)
    _require_respondents(survey, groups)
    for answer, known in results.items():
        returns.check_sides(known, modelled(survey, answer, spec.universe), answer)

    targets = {
        key: read_targets(reading, key, section, districts)
        for key, section in ((f"targets[{at}]", own) for at, own in enumerate(spec.targets))
    }
    data = VoteData(
        districts=districts,
        levels=places.model_levels(spec),
        groups=groups,
        cells={name: variable.labels for name, variable in reading.variables.items()},
        survey=survey,
        joint=tables[0].counts,
        margins=tuple(table.counts for table in tables[1:]),
        citizens=citizens,
        turnout=turnout,
        returns=results["outcome"].returns if spec.results else None,
        reference_returns=results["reference"].returns if spec.reference else None,
        targets=tuple(table for tables in targets.values() for table in tables),
        covariates=returns.read_covariates(reading, districts),
        target_names=tuple(reading.rows[key].source for key in targets for _ in targets[key]),
    )
    return Inputs(data, reading.rows, reading.notes)


def _require_respondents(survey: pd.DataFrame, groups: pd.Series) -> None:
    by_group = survey["district"].value_counts(sort=False).groupby(groups.to_numpy()).sum()
    if (by_group == 0).any():
        raise InputError(
            f"The survey has no respondent in the state group "
            f"{listing(by_group.index[by_group == 0])}, so its population cannot be built.",
            "Set `districts.groups` to larger groups, or remove those districts from "
            "`population.joint`.",
        )
