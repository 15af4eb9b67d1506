"""A forecast year's votes reach its forecast by no route."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from distvote.inference.rounds import Sampling
from distvote.logisticc import ahead, clean_elections, fit_refit, held_out, simulate_elections
from tests.helpers import shared

DRAWN = ["dem_share", "median_seat", "dem_seats", "defeat_probability"]


def forecast(table, year, variant, refit=held_out):
    elections = clean_elections(table)
    sampling = Sampling(chains=1, warmup=20, draws=10)
    return fit_refit(elections, refit(elections, year), variant, sampling).forecast()[DRAWN]


def with_other_votes(table, year, term=2):
    """Other House and presidential votes in `year`, and all the cells that repeat them."""
    table, rng = table.copy(), np.random.default_rng(0)

    def scramble(rows, column):
        rows = rows & table[column].between(0, 1, "neither")
        table.loc[rows, column] = rng.uniform(0.2, 0.8, rows.sum())

    now = table["year"] == year
    scramble(now, "dem_share")
    if "winner" in table:
        table.loc[now, "winner"] *= -1
    table.loc[table["year"] == year + term, "seat_party"] *= -1
    if year % 4 == 0:
        scramble(table["year"].isin([year, year + 2]), "pres_dem_share")
        if "prior_pres_dem_share" in table:
            scramble(table["year"].isin([year + 2, year + 4]), "prior_pres_dem_share")
    return table


@pytest.mark.parametrize("variant", ["default", "paper"])
@pytest.mark.parametrize("year", [2004, 2006, 2008, 2010, 2020])
def test_held_out_votes_change_no_draw(table, variant, year):
    table["prior_pres_dem_share"] = np.random.default_rng(1).uniform(0.3, 0.7, len(table))
    xr.testing.assert_identical(
        forecast(with_other_votes(table, year), year, variant), forecast(table, year, variant)
    )


@pytest.mark.parametrize("variant", ["default", "paper"])
def test_held_out_votes_change_no_draw_in_the_house(variant):
    table = pd.read_csv(shared("data/house/panel.csv"))
    xr.testing.assert_identical(
        forecast(with_other_votes(table, 2016), 2016, variant), forecast(table, 2016, variant)
    )


def test_held_out_votes_change_no_draw_in_a_senate():
    table = simulate_elections(years=range(1996, 2021, 2), staggered=True, seed=2).table
    xr.testing.assert_identical(
        forecast(with_other_votes(table, 2012, term=6), 2012, "default"),
        forecast(table, 2012, "default"),
    )


@pytest.mark.parametrize("variant", ["default", "paper"])
def test_another_years_votes_do_change_the_draws(table, variant):
    changed = forecast(with_other_votes(table, 2018), 2016, variant)
    assert not changed.equals(forecast(table, 2016, variant))


@pytest.mark.parametrize("variant", ["default", "paper"])
def test_a_forecast_ahead_uses_nothing_later(table, variant):
    on_the_eve = table[table["year"] <= 2016].copy()
    on_the_eve.loc[on_the_eve["year"] == 2016, ["dem_share", "pres_dem_share"]] = np.nan
    xr.testing.assert_identical(
        forecast(on_the_eve, 2016, variant, ahead), forecast(table, 2016, variant, ahead)
    )
