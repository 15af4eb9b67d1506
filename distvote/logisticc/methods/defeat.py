"""The probability of defeat, laid out by the kinds of seat that the paper compares."""

from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

LAG_BINS = (0.0, 0.01, 0.05, 0.1, 0.25, 0.5, 1.0)


def defeat_by_seat(probability: xr.DataArray, observed: xr.Dataset) -> pd.DataFrame:
    """One row for each held seat and year, with its kind and its previous probability.

    `probability` is a forecast's `defeat_probability`, along `year` and `district` at least.
    `party` is `in` for the president's, and `lag` is the range of the previous probability.

    >>> from distvote.logisticc import clean_elections, observe, simulate_elections
    >>> observed = observe(clean_elections(simulate_elections(seed=1).table), [2018, 2020])
    >>> seats = defeat_by_seat(xr.full_like(observed["holder"], 0.2), observed)
    >>> seats.iloc[-1][["election", "lag"]].tolist()
    ['presidential', '0.1 to 0.25']
    """
    others = [dim for dim in probability.dims if dim not in ("year", "district")]
    keys = [*others, "year", "district"]
    seats = observed[["holder", "president", "south", "lag_year"]].assign(probability=probability)
    rows = seats.to_dataframe(keys).dropna(subset="probability").reset_index()
    earlier = rows[[*keys, "probability"]].rename(
        columns={"year": "lag_year", "probability": "lagged_probability"}
    )
    rows = rows.merge(earlier.astype({"lag_year": float}), how="left")
    ranges = [f"{low:g} to {high:g}" for low, high in pairwise(LAG_BINS)]
    return rows[keys].assign(
        holder=rows["holder"].map({1: "Democratic", -1: "Republican"}),
        party=(rows["holder"] * rows["president"]).map({1: "in", -1: "out"}),
        election=np.array(["presidential", "odd-year", "midterm", "odd-year"])[rows["year"] % 4],
        south=rows["south"] == 1,
        lag=pd.cut(rows["lagged_probability"], LAG_BINS, labels=ranges, include_lowest=True),
        lagged_probability=rows["lagged_probability"],
        probability=rows["probability"],
    )
