"""Writes this folder's tables: a simulated poll on a property-tax measure in 40 senate districts.

Homeowners, Republicans and older voters favour the measure, and Republicans answer the poll less.

    python jobs/pollster/simulate.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from distvote.vote_by_race import simulate_electorate
from distvote.vote_by_race.methods.simulate import AGE_EDGES, CELLS


def by(name, *values):
    return xr.DataArray(list(values), {name: CELLS[name]})


def simulate(seed: int, folder: Path) -> None:
    rng = np.random.default_rng([seed, 1])
    electorate = simulate_electorate(seed, states=["MN"], districts=40, respondents=8000)
    truth, survey = electorate.truth.drop_vars("state"), electorate.survey

    def local(spread):
        return truth["district"].copy(data=rng.normal(0, spread, truth.sizes["district"]))

    owns = expit(
        by("age", -1.5, -0.4, 0.5, 1.1, 1.3) + by("race", 0.3, -0.9, -0.6, -0.3) + local(0.5)
    )
    lean = -1.3 + by("age", -0.2, -0.1, 0, 0.1, 0.3) + local(0.15)

    def support(is_owner, is_republican):
        return expit(lean + 0.9 * is_owner + 2.0 * is_republican)

    def support_of(is_republican):
        return owns * support(1, is_republican) + (1 - owns) * support(0, is_republican)

    yes = truth["share"] * support_of(1) + (1 - truth["share"]) * support_of(0)
    ages = np.array(CELLS["age"])[np.digitize(survey["age"], AGE_EDGES) - 1]
    who = {"district": survey["cd"], "race": survey["race"], "age": ages}
    who = {name: xr.DataArray(np.asarray(labels), dims="row") for name, labels in who.items()}
    is_owner = xr.DataArray(rng.random(len(survey)), dims="row") < owns.sel(who)
    is_republican = xr.DataArray((survey["vote"] == "Republican").to_numpy(), dims="row")
    chance = support(is_owner.reset_coords(drop=True), is_republican)
    chance = chance.sel(district=who["district"], age=who["age"]).to_numpy()
    answer = np.where(rng.random(len(survey)) < chance, "Yes", "No")
    survey = survey.assign(
        tenure=np.where(is_owner, "Owner", "Renter"),
        measure=np.where(survey["vote"].isin(["Republican", "Democrat"]), answer, "Not sure"),
        weight=survey["weight"].round(3),
    )
    owners = (truth["adults"] * owns).sum(list(CELLS)).round().to_series()
    tenure = pd.concat(
        {"Owner": owners, "Renter": truth["adults"].sum(list(CELLS)).to_series() - owners},
        names=["tenure"],
    )
    by_race = yes.weighted(truth["voters"]).mean(["educ", "age", "sex"]).transpose("district", ...)
    tables = {
        "survey": survey.drop(columns="state").rename(
            columns={"vote": "president", "vv_turnout": "voted"}
        ),
        "population": electorate.population,
        "education": electorate.education,
        "tenure": tenure.astype(int).rename("count").reset_index(),
        "president": electorate.results,
        "truth": by_race.round(4).to_dataframe("share").reset_index(),
    }
    for name, table in tables.items():
        table = table.rename(columns={"cd": "district"})
        table["district"] = table["district"].str.removeprefix("MN-").astype(int)
        if name == "truth":
            table.insert(0, "state", "MN")
        table.to_csv(folder / f"{name}.csv", index=False)


if __name__ == "__main__":
    simulate(40, Path(__file__).parent)
