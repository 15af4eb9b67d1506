"""How a kind of job describes its work to the runner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import xarray as xr

from distvote.runner.fingerprint import digest
lazy from distvote.inference.convergence import Convergence
lazy from distvote.store.saved import Output, Saved


@dataclass(frozen=True, eq=False)
class Unit:
    """A pure function of its inputs, run on a worker and saved under its fingerprint.

    `function(**inputs)` returns named Datasets. An input that is a Unit, or a list of them, runs
    first and arrives as `Saved`.
    """

    name: str
    function: Callable[..., Output]
    """A module-level function, so that it pickles by name."""
    inputs: Mapping[str, Any]
    version: int = 1
    """Raise this whenever the function's result for the same inputs changes."""
    job_seed: int | None = None
    """If given, the function also gets `seed`, derived from this and the unit's name."""

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.name, self.version, self.job_seed, self.inputs])

    @cached_property
    def needs(self) -> list[Unit]:
        values = [v if isinstance(v, list) else [v] for v in self.inputs.values()]
        return [item for items in values for item in items if isinstance(item, Unit)]

    def arguments(self, saved: Callable[[Unit], Saved]) -> dict[str, Any]:
        """The inputs as the function gets them."""

        def resolve(value: Any) -> Any:
            if isinstance(value, list):
                return [resolve(item) for item in value]
            return saved(value) if isinstance(value, Unit) else value

        arguments = {name: resolve(value) for name, value in self.inputs.items()}
        if self.job_seed is not None:
            arguments["seed"] = int(digest([self.job_seed, self.name])[:15], 16)
        return arguments


@dataclass(frozen=True)
class Group:
    """A public group: `frame`, and the section of the same name from each of `parts`.

    Parts are placed by their labels, so each of their dimensions needs a coordinate. Along the
    `split` dimensions a part is exactly one chunk. Along the others it may lack labels, which
    are filled with NaN.
    """

    name: str
    parts: Sequence[Unit] = ()
    split: Sequence[str] = ()
    frame: xr.Dataset = field(default_factory=xr.Dataset)
    """Small variables, attributes, extra coordinates, and the order of labels where it matters."""


@dataclass(frozen=True)
class Outcome:
    """What to publish, and how each fit converged."""

    groups: Sequence[Group]
    convergence: Mapping[str, Convergence]
    notes: Sequence[str] = ()
    """What the user should know of the results, in sentences."""


class Compute(Protocol):
    def __call__(self, units: Sequence[Unit], label: str) -> list[Saved]:
        """Run whichever of the units, and those that they need, are missing."""


@dataclass(frozen=True)
class Plan:
    fits: Sequence[Unit]
    """The units that hold draws (a chain's first round). Discarding one takes `--refit`."""
    steps: Callable[[Compute], Outcome]
    """Runs on the coordinator. It reads only small sections of what it computes."""
