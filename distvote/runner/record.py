"""The record of a store's latest run: its job, its units and its failures."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from distvote.errors import InputError
from distvote.runner.plan import Unit
from distvote.store.folder import Folder
from distvote.store.root import read_root

_FILE = "work/run.json"


@dataclass
class RunRecord:
    job: Mapping[str, Any]
    digests: Mapping[str, str]
    fits: dict[str, str]
    """The name of each unit that holds draws, by fingerprint."""
    units: dict[str, str] = field(default_factory=dict)
    """The name of every unit planned so far, by fingerprint."""
    failures: dict[str, str] = field(default_factory=dict)
    """The error of each failed unit, by name."""
    finished: bool = False
    later_rounds: dict[str, str] = field(default_factory=dict)
    """For each unit that samples on from a fit, that fit; both by fingerprint."""

    @staticmethod
    def read(folder: Folder) -> RunRecord | None:
        try:
            return RunRecord(**folder.read_json(_FILE))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{folder}/{_FILE} is damaged.", "Delete that file and run the job again."
            ) from error

    def write(self, folder: Folder) -> None:
        folder.write_json(_FILE, asdict(self))

    def note(self, unit: Unit) -> None:
        """Record a unit and what it is made from, so that they are kept."""
        if unit.fingerprint in self.units:
            return
        self.units[unit.fingerprint] = unit.name
        for needed in unit.needs:
            self.note(needed)
            first = self.later_rounds.get(needed.fingerprint, needed.fingerprint)
            if needed.function is unit.function and first in self.fits:
                self.later_rounds[unit.fingerprint] = first

    def inherit(self, earlier: RunRecord | None) -> None:
        """Keep the rounds that this run's chains have reached, though it may need fewer."""
        rounds = earlier.later_rounds if earlier else {}
        self.later_rounds |= {key: first for key, first in rounds.items() if first in self.fits}

    def refuse_to_discard(self, earlier: RunRecord | None, done: set[str], folder: Folder) -> None:
        """Raise, naming what changed, if this run has no use for an earlier run's finished fits."""
        if earlier is None:
            # With `work` deleted, only the very same job is known to give the same draws.
            published = read_root(folder)[0]
            changes = self._changes(published) if published.get("groups") else []
            if not changes:
                return
            lost = "it has no `work` folder to go on from"
        else:
            names = [
                name
                for key, name in earlier.fits.items()
                if (key in done or earlier.finished) and key not in self.fits
            ]
            if not names:
                return
            changes = self._changes(asdict(earlier))
            lost = names[0] + (f" and {len(names) - 1} more" if names[1:] else "")
        raise InputError(
            f"This run would discard finished draws in {folder} ({lost}): "
            f"{'; '.join(changes[:6]) or 'this version of distvote fits the model differently'}.",
            "Add --refit to replace them, or choose another store.",
        )

    def _changes(self, earlier: Mapping[str, Any]) -> list[str]:
        """What differs from an earlier `job` and `digests`, with the inputs' content first."""
        before, after = dict(_flatten(earlier["job"])), dict(_flatten(self.job))
        if before.get("kind") != after.get("kind"):
            return [f"it holds a job of kind {before.get('kind')!r}"]
        return [
            f"the content of `{key}` changed"
            for key in self.digests
            if earlier["digests"].get(key) != self.digests[key]
        ] + [
            f"{key} was {before.get(key)!r} and is {after.get(key)!r}"
            for key in {**before, **after}
            if before.get(key) != after.get(key)
        ]


def _flatten(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
