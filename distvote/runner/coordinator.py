"""Runs units on a cluster, and publishes their results."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from distributed import Client, Future, as_completed

from distvote.errors import DistvoteError, InputError, RunError
from distvote.runner.fingerprint import digest
from distvote.runner.plan import Group, Unit
from distvote.runner.progress import showing
from distvote.runner.record import RunRecord
from distvote.runner.tasks import UnitTask, with_retries
from distvote.store import root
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

    def compute(self, units: Sequence[Unit], label: str) -> list[Saved]:
        """Run what is missing. A failure stops only the units that need the failed one."""
        futures: dict[str, Future] = {}
        seen: dict[str, Unit] = {}

        def submit(unit: Unit) -> None:
            if unit.fingerprint in seen:
                return
            seen[unit.fingerprint] = unit
            self.record.units[unit.fingerprint] = unit.name
            if unit.fingerprint in self.done:
                return
            for needed in unit.needs:
                submit(needed)
            task = UnitTask(
                unit.name, unit.function, unit.arguments(self._saved), self._saved(unit)
            )
            earlier = [futures[u.fingerprint] for u in unit.needs if u.fingerprint in futures]
            futures[unit.fingerprint] = self._submit(unit.name, task, earlier)

        for unit in units:
            submit(unit)
        self._note_needs(units)
        if futures:
            self.record.write(self.folder)
            errors = self._wait(futures, label)
            self.done |= futures.keys() - errors.keys()
            # Dask hands a unit's error on to the units that wait for it, which have not failed.
            failed = [k for k in errors if all(u.fingerprint not in errors for u in seen[k].needs)]
            self._raise({seen[key].name: errors[key] for key in failed})
        return [self._saved(unit) for unit in units]

    def _note_needs(self, units: Sequence[Unit]) -> None:
        """Record what finished units were made from, so that it is kept."""
        for unit in units:
            unnoted = [u for u in unit.needs if u.fingerprint not in self.record.units]
            self.record.units |= {needed.fingerprint: needed.name for needed in unnoted}
            self._note_needs(unnoted)

    def publish(self, groups: Sequence[Group], attributes: Mapping[str, Any]) -> None:
        """Stage the groups that changed, then make them all public at once."""
        self.compute([part for group in groups for part in group.parts], "Finishing")
        fingerprints = {group.name: digest([group, group.frame.attrs]) for group in groups}
        published = root.read_root(self.folder)[0].get("groups", {})
        # A folder of this run's own, where no task of a cancelled run can still be writing.
        staging = f"{STAGING}/{uuid.uuid4().hex}"
        nodes: dict[str, Any] = {}
        futures: dict[str, Future] = {}
        for group in groups:
            name = group.name
            if published.get(name) == fingerprints[name] and self.folder.exists(name):
                continue
            parts = [self._saved(part) for part in group.parts]
            path, kind = f"{staging}/{name}", attributes["kind"]
            staged, writers = stage_group(
                self.folder, path, kind, name, group.frame, parts, name, group.split
            )
            nodes |= staged
            for part, writer in zip(group.parts, writers, strict=True):
                futures[f"writing {name} from {part.name}"] = self._submit("write", writer)
        if futures:
            self._raise(self._wait(futures, "Writing the store"))
        self.hold.confirm()
        root.publish(self.folder, {**attributes, "groups": fingerprints}, staging, nodes)
        self.folder.remove(STAGING)

    def _saved(self, unit: Unit) -> Saved:
        return Saved(self.folder, unit.fingerprint)

    def _submit(self, name: str, task: Callable[[], Any], earlier: Sequence[Future] = ()) -> Future:
        key = f"{name}-{uuid.uuid4().hex}"
        future: Future = self.client.submit(with_retries, task, *earlier, key=key)
        return future

    def _wait(self, futures: Mapping[str, Future], label: str) -> dict[str, BaseException]:
        """Wait for every task, and return the errors."""
        keys = {future.key: key for key, future in futures.items()}
        errors: dict[str, BaseException] = {}
        try:
            with showing(label, len(futures), self.show_progress) as advance:
                for future in as_completed(futures.values(), loop=self.client.loop):
                    try:
                        future.result()
                    except Exception as error:
                        errors[keys[future.key]] = error
                    advance()
        finally:
            for future in futures.values():
                future.release()
        return errors

    def _raise(self, errors: Mapping[str, BaseException]) -> None:
        if not errors:
            return
        for error in errors.values():
            if isinstance(error, InputError):
                raise error
        self.hold.confirm()
        self.record.failures = {name: _describe(error) for name, error in errors.items()}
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
