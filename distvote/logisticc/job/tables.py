"""The tables that `distvote export` prints for a `logisticc` store."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from distvote.errors import InputError
from distvote.inference.summary import SAMPLE, select, summarize, tidy
from distvote.jobs.kind import TableOptions
from distvote.logisticc.methods.defeat import defeat_by_seat
from distvote.logisticc.methods.elections import decade_of
from distvote.logisticc.methods.scores import score_years

_YEAR = ["variant", "year"]
_SEAT = [*_YEAR, "district"]
_TOTALS = ["median_seat", "dem_seats"]
_LEVELS = ("state", "division", "region")
_PIT_BINS = 10
_PAPER_INTERVAL = 0.95


def forecast_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """Each seat's Democratic share, beside what happened."""
    _fixed_rows(options, _SEAT)
    forecast = _group(results, "forecast", options)
    shares, observed = forecast["dem_share"], _observed(results, forecast)
    table = summarize(shares, options.interval)
    table = table.assign(dem_win_probability=(shares > 0.5).mean(SAMPLE)).compute()
    table = table.assign(observed=observed["dem_share"], status=observed["status"])
    return tidy(table, _SEAT).dropna(subset="mean", ignore_index=True)


def chamber_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """The median seat's share, the Democratic seats and the probability of their majority."""
    _fixed_rows(options, _YEAR)
    forecast = _group(results, "forecast", options, by_district=False).compute()
    observed = _observed(results, forecast)
    table = summarize(forecast[_TOTALS].to_dataarray("quantity"), options.interval).assign(
        observed=observed[_TOTALS].to_dataarray("quantity"),
        majority_probability=forecast["majority_probability"],
    )
    return tidy(table.reset_coords("forecast_type"), [*_YEAR, "quantity"])


def seats_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """The distribution of the number of Democratic seats."""
    _fixed_rows(options, _YEAR)
    draws = tidy(_group(results, "forecast", options, by_district=False)[["dem_seats"]])
    by_year = draws.astype({"dem_seats": int}).groupby(_YEAR, sort=False)["dem_seats"]
    table = by_year.apply(lambda seats: seats.value_counts(normalize=True).sort_index())
    return table.rename_axis([*_YEAR, "dem_seats"]).reset_index(name="probability")


def scores_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """Scores of contested seats and of the chamber, at the interval asked for and at 95%."""
    keys = _keys(options, ["variant", "forecast_type"], ["year", "decade"])
    scores = _group(results, "scores", options).compute()
    forecast = (
        results["forecast"].to_dataset()[_TOTALS].sel(variant=scores.variant, year=scores.year)
    )
    forecast, observed = forecast.compute(), _observed(results, scores)
    of_seats = ["crps", "log_score", "brier"]
    by_year = xr.Dataset()
    for interval in dict.fromkeys([options.interval, _PAPER_INTERVAL]):
        scored = score_years(scores, forecast, observed, interval)
        level = f"_{100 * interval:g}"
        names = {name: f"{name}{level}" for name in scored if name not in (*of_seats, "seats")}
        by_year = by_year.assign(scored.rename(names))
    of_seats += [str(name) for name in by_year if str(name).startswith("district_")]
    rows = _with_periods(tidy(by_year, _YEAR), scores).query("seats > 0")
    rows[of_seats] = rows[of_seats].mul(rows["seats"], axis=0)
    groups = rows.groupby(keys, sort=False)
    seats = groups["seats"].sum()
    table = groups[of_seats].sum().div(seats, axis=0)
    table = table.join(groups[[n for n in by_year if n not in (*of_seats, "seats")]].mean())
    table.insert(0, "seats", seats)
    table.insert(0, "years", groups.size())
    return table.reset_index()


def pit_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """The share of contested seats in each tenth of their forecasts. Calibrated ones give 0.1."""
    keys = _keys(options, ["variant", "forecast_type"], ["year", "decade"])
    scores = _group(results, "scores", options)
    rows = _with_periods(tidy(scores[["pit"]], _SEAT).dropna(), scores)
    tenth = np.minimum(rows["pit"] * _PIT_BINS // 1, _PIT_BINS - 1).rename("lower")
    counts = pd.crosstab([rows[key] for key in keys], tenth / _PIT_BINS)
    counts = counts.reindex(columns=np.arange(_PIT_BINS) / _PIT_BINS, fill_value=0)
    table = counts.stack().reset_index(name="seats")
    table.insert(len(keys) + 1, "upper", (table["lower"] + 1 / _PIT_BINS).round(6))
    return table.assign(share=table["seats"] / table.groupby(keys)["seats"].transform("sum"))


def defeat_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """The probability of defeat by seat or, with `by`, its mean in each kind of seat."""
    forecast = results["forecast"].to_dataset()
    rows = defeat_by_seat(forecast["defeat_probability"], results["observed"].to_dataset())
    chosen = _group(results, "forecast", options)
    for dim in _SEAT:
        rows = rows[rows[dim].isin(chosen[dim].values)]
    if options.by is None or "district" in options.by:
        return rows.reset_index(drop=True)
    levels = [level for level in _LEVELS if level in forecast.coords]
    kinds = ["year", "decade", "holder", "party", "election", "south", "lag", *levels]
    keys = _keys(options, ["variant"], kinds)
    places = {level: rows["district"].map(forecast[level].to_series()) for level in levels}
    groups = _with_periods(rows, forecast).assign(**places).groupby(keys, observed=True)
    return groups["probability"].agg(seats="size", probability="mean").reset_index()


def quantities_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """By year: incumbency advantage, concentration, measures of fairness, uncontested seats."""
    _fixed_rows(options, _YEAR)
    data = _group(results, "quantities", options, by_district=False)
    draws = data[[name for name, v in data.items() if set(v.dims) == {*_YEAR, *SAMPLE}]]
    for party, advantage in data["incumbency_advantage"].groupby("party"):
        draws[f"incumbency_advantage_{party.lower()}"] = advantage.squeeze("party", drop=True)
    draws["uncontested_rate"] = _observed(results, data)["uncontested_rate"]
    summary = summarize(draws.compute().to_dataarray("quantity"), options.interval)
    return tidy(summary.round(12), [*_YEAR, "quantity"])


def seats_votes_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """The Democratic share of seats at each mean district vote."""
    return _by_year(results, options, "seats_votes", "vote")


def coefficients_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """Each year's coefficients, on the variant's scale."""
    return _by_year(results, options, "coefficient", "covariate")


def parameters_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """Prior against posterior, for the coefficients and scales of every refit."""
    _fixed_rows(options, ["variant", "refit"])
    posterior, prior = (_group(results, name, options) for name in ("posterior", "prior"))
    tables = []
    for name, draws in posterior.items():
        moments = {f"prior_{m}": prior[name].sel(moment=m, drop=True) for m in ("mean", "sd")}
        table = tidy(summarize(draws.compute(), options.interval).assign(moments))
        tables.append(table.assign(parameter=name).dropna(subset="mean"))
    keys = ["variant", "refit", "parameter", "covariate"]
    return pd.concat(tables).set_index(keys).reset_index()


def imputed_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """For each seat that was uncontested last time, the share imputed to that election."""
    _fixed_rows(options, _SEAT)
    imputed = _group(results, "quantities", options)[["imputed_lag"]]
    return tidy(imputed, _SEAT).dropna(ignore_index=True)


def _by_year(results: xr.DataTree, options: TableOptions, name: str, dim: str) -> pd.DataFrame:
    _fixed_rows(options, [*_YEAR, dim])
    draws = _group(results, "quantities", options, by_district=False)[name]
    table = tidy(summarize(draws, options.interval), [*_YEAR, dim])
    return table.dropna(subset="mean", ignore_index=True)


def _group(
    results: xr.DataTree, name: str, options: TableOptions, by_district: bool = True
) -> xr.Dataset:
    """A group of the store, with only the labels that were asked for."""
    if name not in results.children:
        raise InputError(
            f"The store has no {name}, since its job fitted no decade in sample.",
            "Run a job with three elections in one decade.",
        )
    if not 0 < options.interval < 1:
        raise InputError(f"The interval is {options.interval}.", "Give a proportion, such as 0.8.")
    data = results[name].to_dataset()
    return select(data if by_district else data.drop_dims("district"), options.where)


def _observed(results: xr.DataTree, like: xr.Dataset) -> xr.Dataset:
    labels = {dim: like[dim].values for dim in ("year", "district") if dim in like.dims}
    return results["observed"].to_dataset().sel(labels).reset_coords(drop=True).compute()


def _with_periods(rows: pd.DataFrame, like: xr.Dataset) -> pd.DataFrame:
    forecast_type = rows["year"].map(like["forecast_type"].to_series())
    return rows.assign(forecast_type=forecast_type, decade=decade_of(rows["year"]))


def _keys(options: TableOptions, always: Sequence[str], allowed: Sequence[str]) -> list[str]:
    known = [*always, *allowed]
    for name in options.by or ():
        if name not in known:
            raise InputError(f"Cannot group this table by {name!r}.", f"Use {', '.join(known)}.")
    return list(dict.fromkeys([*always, *(options.by or ())]))


def _fixed_rows(options: TableOptions, keys: Sequence[str]) -> None:
    _keys(options, keys, ())
