"""Forecasts, their scores and the quantities derived from fits."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from scipy.special import expit, logit

from distvote.inference.rounds import Sampling
from distvote.logisticc import (
    VARIANTS,
    NationalVote,
    ahead,
    clean_elections,
    fairness,
    fit_refit,
    held_out,
    in_sample,
    observe,
    score_years,
    simulate_elections,
)
from distvote.logisticc.methods.forecast import Predictive, draw_year
from distvote.logisticc.methods.posterior import locations, prior_moments
from distvote.logisticc.methods.scores import crps

QUICK = Sampling(chains=2, warmup=100, draws=200)
SAMPLE = ["chain", "draw"]


@pytest.mark.parametrize("variant", ["paper", "logistic-normal", "normal", "t", "beta"])
def test_draws_density_and_distribution_function_agree(variant):
    unit, rng = VARIANTS[variant].unit, np.random.default_rng(0)
    one = Predictive(VARIANTS[variant], np.array([-0.2 * unit]), np.array(0.25 * unit), np.array(9))
    area, _ = integrate.quad(lambda share: np.exp(one.log_density(share)).item(), 0.4, 0.6)
    assert area == pytest.approx((one.below(0.6) - one.below(0.4)).item())

    many, half = replace(one, location=one.location.repeat(4000)), one.below(0.5)
    for side, low, high in [(0, 0, 1), (1, half, 1), (-1, 0, half)]:
        ranks = (one.below(many.draw(np.array(side), rng)) - low) / (high - low)
        assert stats.kstest(ranks, "uniform").pvalue > 0.001


def test_crps_matches_the_normals_closed_form():
    draws = stats.norm.ppf((np.arange(5000) + 0.5) / 5000)[:, None]
    exact = 0.7 * (2 * stats.norm.cdf(0.7) - 1) + 2 * stats.norm.pdf(0.7) - np.pi**-0.5
    assert crps(draws, np.array([0.7])) == pytest.approx(exact, rel=1e-3)


def test_fairness_of_a_small_chamber():
    shares = np.array([0.2, 0.52, 0.55, 0.58, 0.75])
    found = fairness(shares[None, None]).squeeze()
    for vote in found["vote"].values:
        swing = optimize.brentq(lambda s, v=vote: expit(logit(shares) + s).mean() - v, -5, 5)
        assert found["seats_votes"].sel(vote=vote) == (logit(shares) + swing > 0).mean()
    wasted_dem = np.where(shares > 0.5, shares - 0.5, shares)
    assert found["efficiency_gap"] == pytest.approx((0.5 - 2 * wasted_dem).mean())
    assert found["mean_median"] == pytest.approx(0.03)
    angles = np.arctan((0.5 - 0.2) / 0.1), np.arctan((0.6 - 0.5) / 0.4)
    assert found["declination"] == pytest.approx((angles[0] - angles[1]) / (np.pi / 2))


def test_every_kind_of_seat_is_forecast(table):
    rows = table.index[(table["year"] == 2016) & (table["uncontested"] == 0)][:4]
    table["same_party"] = 0
    table.loc[rows[0], ["same_party", "incumbent", "seat_party"]] = 1, -1, -1
    table.loc[rows[1], ["dem_share", "uncontested"]] = np.nan, 1
    table.loc[rows[2], "redrawn"] = 1
    table.loc[rows[3], ["incumbent", "lost_primary"]] = 0, 1
    labels = [f"{seat.state}-{seat.district:02}" for seat in table.loc[rows].itertuples()]
    elections = clean_elections(table)
    forecast = fit_refit(elections, held_out(elections, 2016), "paper", QUICK).forecast()
    same_party, unopposed, redrawn, beaten = (forecast.sel(district=label) for label in labels)

    assert (same_party["dem_share"] == 0).all()
    assert (unopposed["dem_share"] > 0.5).all()
    assert redrawn["dem_share"].std() > beaten["dem_share"].std()
    assert beaten["defeat_probability"] == 1
    assert forecast["crps"].sel(district=labels).notnull().values.tolist() == [0, 0, 0, 1]
    assert forecast["median_seat"].equals(forecast["dem_share"].median("district"))
    observed = observe(elections, [2016]).squeeze().sel(district=labels[:3])
    assert observed["status"].values.tolist() == ["same-party", "uncontested", "redrawn"]
    assert observed["dem_share"].values.tolist() == [0, 1, table["dem_share"][rows[2]]]


def test_a_holder_who_runs_again_is_not_beaten_unopposed(table):
    safest = table[table["year"] == 2014].nlargest(2, "dem_share")
    rows = safest.index + (table["year"] == 2014).sum()
    table["same_party"] = 0
    table.loc[rows, ["dem_share", "uncontested", "incumbent", "seat_party"]] = np.nan, -1, 0, 1
    table.loc[rows, ["lost_primary", "same_party"]] = [[0, 0], [0, 1]]
    elections = clean_elections(table)
    forecast = fit_refit(elections, held_out(elections, 2016), "paper", QUICK).forecast()
    forecast = forecast.sel(district=[f"{s.state}-{s.district:02}" for s in safest.itertuples()])
    assert (forecast["dem_share"] < 0.5).all()
    assert (forecast["defeat_probability"] < 0.2).all()


def test_continuing_seats_without_a_share_stay_in_the_chamber():
    table = simulate_elections(years=range(2002, 2021, 2), staggered=True, seed=2).table
    table["winner"] = np.sign(table["dem_share"] - 0.5).fillna(table["uncontested"])
    last_time = table["year"] == 2018
    table.loc[last_time, ["dem_share", "uncontested", "winner"]] = np.nan, 0, np.nan
    independents = table.index[table["year"] == 2016][:6]
    table.loc[independents, ["dem_share", "uncontested", "winner"]] = np.nan, 0, 0
    elections = clean_elections(table)
    observed = observe(elections, [2020]).squeeze()
    assert observed["chamber_size"] == 100
    assert (
        observed["dem_seats"] == (table["winner"][table["year"].isin([2012, 2016, 2020])] > 0).sum()
    )

    forecast = fit_refit(elections, ahead(elections, 2020), "paper", QUICK).forecast()
    assert np.isfinite(forecast["median_seat"]).all()
    assert forecast["majority_probability"] == (forecast["dem_seats"] > 50).mean()


def test_a_fitted_year_keeps_the_fits_own_locations(elections):
    fit = fit_refit(elections, in_sample(range(2014, 2021, 2)), "paper", QUICK)
    drawn = draw_year(fit.design, fit.draws, 2020, np.random.default_rng(0))
    assert drawn.seats["lag"].isna().any()
    fitted = locations(fit.draws, fit.design).values[..., -len(drawn.seats) :]
    fresh_trend = drawn.predictive().location - fitted
    np.testing.assert_allclose(np.ptp(fresh_trend, axis=-1), 0, atol=1e-9)


def test_a_partly_counted_year_has_no_observed_totals(table):
    table.loc[(table["year"] == 2020) & (table["state"] > "N"), "dem_share"] = np.nan
    totals = observe(clean_elections(table), [2018, 2020])["dem_seats"]
    assert totals.isnull().values.tolist() == [False, True]


def test_only_year_effects_make_seats_swing_together(elections):
    def correlation(variant):
        forecast = fit_refit(elections, held_out(elections, 2018), variant, QUICK).forecast()
        shares = forecast["dem_share"].values.reshape(400, -1)
        return np.median(np.corrcoef(shares.T))

    assert correlation("independent") < 0.05
    assert correlation("paper") > 0.2


def test_forecasts_of_a_simulated_senate_are_calibrated():
    simulation = simulate_elections(years=range(1966, 2021, 2), staggered=True, seed=4)
    elections = clean_elections(simulation.table)
    assert (elections.term, elections.redistricted) == (6, False)
    covered = []
    for year in range(2002, 2021, 2):
        forecast = fit_refit(elections, held_out(elections, year), "default", QUICK).forecast()
        observed = observe(elections, [year]).squeeze()
        assert forecast.sizes["district"] in (33, 34)
        assert observed["chamber_size"] == 100
        # The two thirds that are not up count in the total.
        assert abs(forecast["dem_seats"].mean() - observed["dem_seats"]) < 7
        covered.append(score_years(forecast, forecast, observed, 0.8)["district_coverage"])
    assert 0.72 < np.mean(covered) < 0.9


def test_a_poll_moves_and_narrows_the_forecast(elections):
    fit = fit_refit(elections, ahead(elections, 2020), "default", QUICK)
    contested = fit.design.seats.query("year == 2020")["uncontested"].to_numpy() == 0

    def national(poll):
        return fit.forecast(poll)["dem_share"][..., contested].mean("district")

    alone, low, high = (national(p) for p in [None, NationalVote(0.45, 0), NationalVote(0.55, 0)])
    assert high.mean() - low.mean() == pytest.approx(0.1, abs=0.015)
    assert high.std() < 0.6 * alone.std()
    assert national(NationalVote(0.55, 0.2)).mean() == pytest.approx(alone.mean().item(), abs=0.01)


def test_descriptions_match_the_simulation():
    simulation = simulate_elections(400, range(2012, 2021, 2), seed=6)
    elections = clean_elections(simulation.table)
    fit = fit_refit(elections, in_sample(range(2014, 2021, 2)), "paper", QUICK)
    described = fit.describe()
    advantage = described["incumbency_advantage"].mean([*SAMPLE, "year"])
    np.testing.assert_allclose(advantage, expit(0.3) - 0.5, atol=0.02)

    rng = np.random.default_rng(0)
    drawn = draw_year(fit.design, fit.draws, 2016, rng)
    spread = np.hypot(
        fit.draws["year_scale"][..., :1].values, fit.draws["district_scale"].values[..., None]
    )
    votes = rng.normal(0, spread, (2, 200, 500))
    votes += drawn.error_scale * rng.standard_t(drawn.dof, votes.shape)
    concentration = described["concentration"].sel(year=2016).mean()
    assert concentration == pytest.approx((abs(votes) < logit(0.55)).mean(), abs=0.005)

    imputed = described["imputed_lag"].to_series().dropna()
    side = fit.design.seats.set_index(["year", "district"])["lag_uncontested"][imputed.index]
    assert imputed[side > 0].mean() > 0.65
    assert imputed[side < 0].mean() < 0.35


def test_history_narrows_the_national_trends_prior_to_its_truth():
    elections = clean_elections(simulate_elections(200, range(1902, 2021, 2), seed=7).table)
    sampling = Sampling(chains=1, warmup=0, draws=4)

    def prior(variant):
        design = fit_refit(elections, ahead(elections, 2020), variant, sampling).design
        return prior_moments(design)["year_scale"].sel(covariate="intercept").values

    mean, sd = prior("paper")
    assert mean == pytest.approx(0.1, abs=0.03)
    assert sd < 0.02


def test_the_units_of_a_users_covariate_do_not_matter(table):
    rng = np.random.default_rng(0)
    spending = rng.standard_normal(len(table))
    table["dem_share"] = expit(logit(table["dem_share"]) + 0.2 * spending)
    variant = VARIANTS["paper"].extended(["spending"], ["spending"])
    fits = []
    for values in (spending, 1e6 + 1e5 * spending):
        elections = clean_elections(table.assign(spending=values), covariates=["spending"])
        fits.append(fit_refit(elections, held_out(elections, 2020), variant, QUICK))
    slopes = [fit.draws["coefficient"].sel(covariate="spending").median() for fit in fits]
    np.testing.assert_allclose([slopes[0], 1e5 * slopes[1]], 0.2, atol=0.06)
    scores = [fit.forecast()["crps"].mean().item() for fit in fits]
    assert scores[0] == pytest.approx(scores[1], rel=0.1)
