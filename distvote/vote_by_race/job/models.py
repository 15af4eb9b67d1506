"""The vote models that a job's inputs and settings describe."""

import pandas as pd

from distvote.errors import InputError
from distvote.vote_by_race.job.inputs import VoteData
from distvote.vote_by_race.job.inputs.survey import modelled
from distvote.vote_by_race.job.spec import VoteByRaceSpec
from distvote.vote_by_race.methods.formula import identifier
from distvote.vote_by_race.methods.model import VoteModel, vote_model


def build_model(spec: VoteByRaceSpec, data: VoteData, answer: str = "outcome") -> VoteModel:
    """The model of the survey's `outcome` or `reference`."""
    # The reference's results are votes, so its model is of voters wherever they can be told.
    is_of_voters = answer == "reference" and (data.survey["voted"] == 1).any()
    respondents = modelled(data.survey, answer, "voters" if is_of_voters else spec.universe)
    return vote_model(
        respondents.iloc[:0] if spec.model.prior_only else respondents,
        district_table(data),
        data.cells,
        outcome=answer,
        formula=spec.model.formula,
        levels=data.levels,
        coefficient_sd=spec.model.coefficient_sd,
        scale_sd=spec.model.scale_sd,
    )


def district_table(data: VoteData) -> pd.DataFrame:
    """Levels and covariates. Racial shares are the Census's, so the fit needs no synthesis."""
    ours = pd.DataFrame(index=data.districts.index)
    census = next((t for t in (data.joint, *data.margins) if "race" in t.dims), None)
    if census is not None:
        counts = census.sum(set(census.dims) - {"district", "race"})
        for race, share in (counts / counts.sum("race")).to_pandas().items():
            ours[f"pct_{identifier(race)}"] = share
    returns = data.reference_returns if data.returns is None else data.returns
    if returns is not None:
        ours["result"] = (returns["yes"] / (returns["yes"] + returns["no"])).to_numpy()
    if clash := ours.columns.intersection(data.covariates.columns).tolist():
        raise InputError(
            f"`model.covariates` has a column {clash[0]!r}, which distvote computes itself.",
            "Rename or remove that column.",
        )
    return pd.concat([data.districts, ours, data.covariates], axis=1)
