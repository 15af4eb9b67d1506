"""One run of a plan against a store, from taking the hold to tidying up."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from distvote.errors import InputError
from distvote.runner.cluster import connect
from distvote.runner.coordinator import Coordinator
from distvote.runner.plan import Outcome, Plan
from distvote.runner.progress import announcing_compilation
from distvote.runner.record import RunRecord
from distvote.runner.tasks import thread_pools
from distvote.store import root
from distvote.store.faults import io_errors, reporting_faults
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
    record = RunRecord(attributes["job"], attributes["digests"], fits)
    for unit in plan.fits:
        record.note(unit)
    with (
        connect(scheduler, workers) as client,
        thread_pools().limit(limits=1),
        reporting_faults(folder),
        announcing_compilation(show_progress),
    ):
        created = _create_if_vacant(folder, attributes["kind"])
        with Hold(folder) as hold:
            folder.make(UNITS)
            done, earlier = finished_units(folder), RunRecord.read(folder)
            if not refit:
                record.refuse_to_discard(earlier, done, folder)
            record.inherit(earlier)
            coordinator = Coordinator(client, folder, hold, record, set(done), show_progress)
            try:
                return _run(plan, coordinator, attributes)
            except InputError:
                # Some faults show only once units have run. They leave no trace but new draws.
                hold.confirm()
                if (coordinator.done - done).isdisjoint(fits):
                    discard_units(folder, keep=done)
                    if created:
                        folder.remove("")
                    elif earlier is not None:
                        earlier.write(folder)
                raise


def _create_if_vacant(folder: Folder, kind: str) -> bool:
    if not root.is_vacant(folder):
        root.read_root(folder)
        return False
    folder.make("")
    root.write_root(folder, {"kind": kind, "complete": False}, {})
    return True


def _run(plan: Plan, coordinator: Coordinator, attributes: Mapping[str, Any]) -> Outcome:
    folder, record = coordinator.folder, coordinator.record
    outcome = plan.steps(coordinator.compute)
    convergence = {name: asdict(fit) for name, fit in outcome.convergence.items()}
    found = {"convergence": convergence, "findings": list(outcome.notes)}
    coordinator.publish(outcome.groups, {**attributes, **found})
    record.finished = True
    record.write(folder)
    with suppress(*io_errors()):  # The results are whole, and a later run tidies.
        discard_units(folder, keep={*record.units, *record.later_rounds})
    return outcome
