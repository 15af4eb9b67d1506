"""The record of a store's latest run: its job, its units and its failures."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from distvote.errors import InputError
from distvote.store.folder import Folder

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

    @staticmethod
    def read(folder: Folder) -> "RunRecord | None":
        return RunRecord(**folder.read_json(_FILE)) if folder.exists(_FILE) else None

    def write(self, folder: Folder) -> None:
        folder.write_json(_FILE, asdict(self))

    def refuse_to_discard(self, earlier: "RunRecord", done: set[str], folder: Folder) -> None:
        """Raise, naming what changed, if this run has no use for an earlier run's finished fits."""
        lost = [name for key, name in earlier.fits.items() if key in done and key not in self.fits]
        if not lost:
            return
        before, after = dict(_flatten(earlier.job)), dict(_flatten(self.job))
        changes = [
            f"{key} was {before.get(key)!r} and is {after.get(key)!r}"
            for key in {**before, **after}
            if before.get(key) != after.get(key)
        ] + [
            f"the content of `{key}` changed"
            for key in self.digests
            if earlier.digests.get(key) != self.digests[key]
        ]
        raise InputError(
            f"This run would discard finished draws in {folder} ({lost[0]}"
            f"{f' and {len(lost) - 1} more' if lost[1:] else ''}): "
            f"{'; '.join(changes[:6]) or 'this version of distvote fits the model differently'}.",
            "Add --refit to replace them, or choose another store.",
        )


def _flatten(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
