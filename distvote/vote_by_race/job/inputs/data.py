"""The cleaned inputs of a vote-by-race job."""

from dataclasses import dataclass, field

import pandas as pd
import xarray as xr


@dataclass(frozen=True)
class VoteData:
    """Everything is in canonical order, and depends on the meaning of the files alone."""

    districts: pd.DataFrame
    """Indexed by district, in natural order, with a column for each level above it."""
    levels: tuple[str, ...]
    """The nested levels of the default model, top first and ending in `district`."""
    groups: pd.Series
    """Each district's state group, whose respondents build its synthetic population."""
    cells: dict[str, tuple[str, ...]]
    """The labels of each cell variable, in the store's order."""
    survey: pd.DataFrame
    """Categorical `district` and cell variables; `voted`, `outcome` and, with a reference,
    `reference`, each 1, 0 or NaN; and `weight`."""
    joint: xr.DataArray
    """Adults by district and some cell variables, scaled to the adults in the results."""
    margins: tuple[xr.DataArray, ...]
    """Counts by district and one more variable each, in an order in which they can be added."""
    citizens: xr.DataArray | None
    """The share of adults who are citizens, by district and race."""
    turnout: xr.DataArray | None
    """Votes per adult, by district."""
    returns: xr.Dataset | None
    """`yes` and `no` votes by district."""
    reference_returns: xr.Dataset | None
    """The same for the reference outcome."""
    targets: tuple[pd.DataFrame, ...]
    """Each has key columns (levels or `district`, then cell variables), `share` and `se`."""
    covariates: pd.DataFrame
    """Numeric columns, indexed by district. There are none unless the job gives a table."""
    target_names: tuple[str, ...] = field(compare=False)
    """The targets' files, for messages."""
