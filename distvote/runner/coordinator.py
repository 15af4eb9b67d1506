"""Runs units on a cluster, and publishes their results."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from distributed import Client

from distvote.errors import DistvoteError, InputError, RunError
from distvote.runner.dispatch import Task, run_tasks
from distvote.runner.fingerprint import digest
from distvote.runner.plan import Group, Unit
from distvote.runner.progress import say, showing
from distvote.runner.record import RunRecord
from distvote.runner.tasks import UnitTask, in_store
from distvote.store import root
from distvote.store.faults import io_errors
from distvote.store.folder import Folder
from distvote.store.hold import Hold
from distvote.store.saved import Saved
from distvote.store.staging import stage_group

STAGING = "work/staging"


@dataclass
class Coordinator:
    """One run's link between a cluster and the store that it holds."""

    client: Client
    folder: Folder
    hold: Hold
    record: RunRecord
    done: set[str]
    show_progress: bool
    _lacks_workers: bool = False

    def compute(self, units: Sequence[Unit], label: str) -> list[Saved]:
        """Run what is missing. A failure stops only the units that need the failed one."""
        tasks: dict[str, Task] = {}

        def add(unit: Unit) -> None:
            if unit.fingerprint in self.done or unit.fingerprint in tasks:
                return
            for needed in unit.needs:
                add(needed)
            saved = self._saved(unit)
            tasks[unit.fingerprint] = Task(
                UnitTask(unit.name, unit.function, unit.arguments(self._saved), saved),
                [needed.fingerprint for needed in unit.needs if needed.fingerprint in tasks],
            )

        for unit in units:
            self.record.note(unit)
            add(unit)
        if tasks:
            self.hold.confirm()
            self.record.write(self.folder)
            finished, errors = self._run(tasks, label)
            self.done |= finished
            self._raise({self.record.units[key]: error for key, error in errors.items()})
        return [self._saved(unit) for unit in units]

    def publish(self, groups: Sequence[Group], attributes: Mapping[str, Any]) -> None:
        """Stage the groups that changed, then make them all public at once."""
        self.compute([part for group in groups for part in group.parts], "Finishing")
        fingerprints = {group.name: digest([group, group.frame.attrs]) for group in groups}
        published = root.read_root(self.folder)[0].get("groups", {})
        changed = [
            group
            for group in groups
            if published.get(group.name) != fingerprints[group.name]
            or not self.folder.exists(group.name)
        ]
        # A folder of this run's own, where no task of a cancelled run can still be writing.
        staging = f"{STAGING}/{uuid.uuid4().hex}"
        self._clear_staging()
        nodes = self._stage(changed, staging, attributes["kind"])
        self.hold.confirm()
        root.publish(self.folder, {**attributes, "groups": fingerprints}, staging, nodes)
        self._clear_staging()

    def _stage(self, groups: Sequence[Group], staging: str, kind: str) -> dict[str, Any]:
        nodes: dict[str, Any] = {}
        tasks: dict[str, Task] = {}
        for group in groups:
            name, parts = group.name, [self._saved(part) for part in group.parts]
            staged, writers = stage_group(
                self.folder, f"{staging}/{name}", kind, name, group.frame, parts, name, group.split
            )
            nodes |= staged
            for part, writer in zip(group.parts, writers, strict=True):
                action = partial(in_store, self.folder, writer)
                tasks[f"writing {name} from {part.name}"] = Task(action)
        if tasks:
            self._raise(self._run(tasks, "Writing the store")[1])
        return nodes

    def _clear_staging(self) -> None:
        self.hold.confirm()
        with suppress(*io_errors()):  # A cancelled task may be writing there. A later run tidies.
            self.folder.remove(STAGING)

    def _saved(self, unit: Unit) -> Saved:
        return Saved(self.folder, unit.fingerprint)

    def _run(
        self, tasks: Mapping[str, Task], label: str
    ) -> tuple[set[str], dict[str, BaseException]]:
        with showing(label, len(tasks), self.show_progress) as advance:
            return run_tasks(self.client, tasks, advance, self._look_around)

    def _look_around(self) -> None:
        """While no task ends: stop if another run has taken over, and say why nothing happens."""
        with suppress(*io_errors()):  # If the fault lasts, the tasks report it.
            self.hold.confirm_not_taken()
            lacked = self._lacks_workers
            self._lacks_workers = self.client.status == "running" and not self.client.nthreads()
            if self._lacks_workers and not lacked and self.show_progress:
                say("Waiting for a worker to join the cluster.")

    def _raise(self, errors: Mapping[str, BaseException]) -> None:
        if not errors:
            return
        for error in errors.values():
            if isinstance(error, InputError):
                raise error
        self.hold.confirm()
        self.record.failures = {name: _describe(error) for name, error in errors.items()}
        with suppress(*io_errors()):
            self.record.write(self.folder)
        name, first = next(iter(errors.items()))
        others = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
        remedy = (
            first.remedy if isinstance(first, DistvoteError) else "Mend the cause and run again."
        )
        raise RunError(
            f"Failed: {name}{others}: {_describe(first)}", f"{remedy} Finished units are kept."
        ) from first


def _describe(error: BaseException) -> str:
    return error.fault if isinstance(error, DistvoteError) else f"{type(error).__name__}: {error}"
