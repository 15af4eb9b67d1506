"""The export tables of one store, each computed once however many figures draw on it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from distvote import api
from distvote.errors import InputError
from distvote.readers.spelling import listing


class Summaries:
    """Results, and the probability of the intervals to draw. Every figure takes one as `results`.

    >>> from distvote.figures import group_shares
    >>> group_shares(Summaries("storage/v1/vote-by-race.zarr", interval=0.95)).axes.get_xlabel()
    'Share, with 95% interval'
    """

    def __init__(self, results: xr.DataTree | api.Store, interval: float = 0.8) -> None:
        self.results = results if isinstance(results, xr.DataTree) else api.open(results)
        self.interval = interval
        self._tables: dict[str, pd.DataFrame] = {}

    @property
    def job(self) -> dict[str, Any]:
        return dict(self.results.attrs.get("job", {}))

    @property
    def level(self) -> str:
        """The interval's probability, as in `80%`."""
        return f"{100 * self.interval:g}%"

    def table(
        self,
        name: str,
        by: Sequence[str] | None = None,
        interval: float | None = None,
        **where: Any,
    ) -> pd.DataFrame:
        """What `distvote.export` gives. Do not change it in place."""
        interval = interval or self.interval
        key = repr((name, by, interval, where))
        if key not in self._tables:
            labels = {dim: [label] for dim, label in where.items()}
            self._tables[key] = api.export(
                self.results, name, by=by, where=labels, interval=interval
            )
        return self._tables[key]


type Results = Summaries | xr.DataTree | api.Store


def summaries_of(results: Results, kind: str) -> Summaries:
    found = results if isinstance(results, Summaries) else Summaries(results)
    if (actual := found.results.attrs.get("kind")) != kind:
        raise InputError(
            f"This figure is of {kind} results, and these are of the kind {actual!r}.",
            "Give it a store of that kind, or what distvote.open returns.",
        )
    return found


def pick(table: pd.DataFrame, column: str, label: object, default: int = 0) -> tuple[Any, Any]:
    """A label and its rows. With no label, the one at `default` in order of appearance."""
    labels = list(table[column].unique())
    if not labels:
        raise InputError(f"These results have no {column} to draw.", "Draw another figure.")
    if label is None:
        label = labels[default]
    if label not in labels:
        raise InputError(f"There is no {column} {label!r}.", f"Use {listing(map(str, labels))}.")
    return label, table[table[column] == label]
