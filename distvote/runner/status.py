"""How far a store's latest run has come."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from distvote.inference.convergence import Convergence, worst
from distvote.runner.record import RunRecord
from distvote.store.faults import reporting_faults
from distvote.store.folder import Folder
from distvote.store.hold import holder
from distvote.store.root import read_root
from distvote.store.saved import finished_units


@dataclass(frozen=True)
class Status:
    kind: str
    state: str
    done: int
    left: int
    """Of the units planned so far: later stages are planned once the fits have converged."""
    failures: Mapping[str, str]
    convergence: Mapping[str, Convergence]

    def __str__(self) -> str:
        lines = [
            f"{self.kind}: {self.state}",
            f"units: {self.done} done, {len(self.failures)} failed, {self.left} left",
            *(f"failed: {name}: {error}" for name, error in self.failures.items()),
        ]
        return "\n".join(lines + describe_convergence(self.convergence))


def stored_convergence(attributes: Mapping[Any, Any]) -> dict[str, Convergence]:
    """How each fit converged, from a store's root attributes."""
    return {name: Convergence(**fit) for name, fit in attributes.get("convergence", {}).items()}


def describe_convergence(fits: Mapping[str, Convergence]) -> list[str]:
    """A line for each fit that has not converged, or one line for them all."""
    failing = [f"{name}: {fit}" for name, fit in fits.items() if not fit.converged]
    if failing or not fits:
        return failing
    return [
        f"{next(iter(fits)) if len(fits) == 1 else f'{len(fits)} fits'}: {worst(fits.values())}"
    ]


def read_status(folder: Folder) -> Status:
    with reporting_faults(folder):
        attributes, _ = read_root(folder)
        record, finished, running = RunRecord.read(folder), finished_units(folder), holder(folder)
    planned = record.units if record else {}
    failures = record.failures if record else {}
    done = len(planned.keys() & finished)
    if running:
        state = f"running in {running}"
    elif not attributes["complete"]:
        state = "unfinished"
    elif record is None or record.finished:
        state = "complete"
    else:
        state = "unfinished; the results are those of an earlier run"
    left = max(0, len(planned) - done - len(failures))
    return Status(attributes["kind"], state, done, left, failures, stored_convergence(attributes))
