"""Clean tables for the synthesis, made without the readers."""

import pandas as pd
import xarray as xr

from distvote.vote_by_race.methods.simulate import AGE_EDGES, CELLS


def cube(table, *by):
    """Counts summed by district and `by`."""
    counts = table.rename(columns={"cd": "district"}).groupby(["district", *by])["count"].sum()
    return xr.DataArray.from_series(counts)


def clean_tables(electorate):
    """The survey, joint table, education margin and turnout of a simulated electorate."""
    raw, results = electorate.survey, electorate.results
    survey = raw[list(CELLS)].assign(
        age=pd.cut(raw.age, AGE_EDGES, right=False, labels=CELLS["age"]),
        voted=raw.vv_turnout.astype(float),
    )
    turnout = xr.DataArray(results.total_votes / results.vap, {"district": list(results.cd)})
    joint = cube(electorate.population, "race", "age", "sex")
    return survey, joint, cube(electorate.education, "educ"), turnout
