"""One run of a plan against a store, from taking the hold to tidying up."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from distvote.errors import InputError, RunError
from distvote.runner.cluster import connect
from distvote.runner.coordinator import Coordinator
from distvote.runner.plan import Outcome, Plan
from distvote.runner.record import RunRecord
from distvote.runner.tasks import thread_pools
from distvote.store import root
from distvote.store.folder import Folder
from distvote.store.hold import Hold
from distvote.store.saved import UNITS, discard_units, finished_units


def execute(
    plan: Plan,
    folder: Folder,
    attributes: Mapping[str, Any],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    refit: bool = False,
    show_progress: bool = True,
) -> Outcome:
    """Do what is missing, and publish it.

    `attributes` become the store's, and hold at least `kind`, `job` and `digests`.
    """
    fits = {unit.fingerprint: unit.name for unit in plan.fits}
    record = RunRecord(attributes["job"], attributes["digests"], fits, units=dict(fits))
    try:
        with connect(scheduler, workers) as client, thread_pools().limit(limits=1):
            created = _create_if_vacant(folder, attributes["kind"])
            with Hold(folder) as hold:
                folder.make(UNITS)
                done, earlier = finished_units(folder), RunRecord.read(folder)
                if earlier is not None and not refit:
                    record.refuse_to_discard(earlier, done, folder)
                coordinator = Coordinator(client, folder, hold, record, set(done), show_progress)
                try:
                    return _run(plan, coordinator, attributes)
                except InputError:
                    # Some faults show only once units have run. They too leave no trace.
                    discard_units(folder, keep=done)
                    if created:
                        folder.remove("")
                    elif earlier is not None:
                        earlier.write(folder)
                    raise
    except OSError as error:
        raise RunError(
            f"Cannot use the store {folder}: {error}",
            "Mend the cause and run again. Finished units are kept.",
        ) from error


def _create_if_vacant(folder: Folder, kind: str) -> bool:
    if not root.is_vacant(folder):
        root.read_root(folder)
        return False
    folder.make("")
    root.write_root(folder, {"kind": kind, "complete": False}, {})
    return True


def _run(
    plan: Plan, coordinator: Coordinator, attributes: Mapping[str, Any]
) -> Outcome:
    folder, record = coordinator.folder, coordinator.record
    try:
        outcome = plan.steps(coordinator.compute)
        convergence = {name: asdict(fit) for name, fit in outcome.convergence.items()}
        found = {"convergence": convergence, "findings": list(outcome.notes)}
        coordinator.publish(outcome.groups, {**attributes, **found})
    except RunError:
        if record.failures:
            with suppress(OSError):
                record.write(folder)
        raise
    record.finished = True
    record.write(folder)
    discard_units(folder, keep=record.units)
    return outcome
