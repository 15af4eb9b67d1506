"""What a run tells its user about the targets."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from scipy.special import expit, logit

_LARGE_SHIFT = 1.0  # In logits: from an even vote to 73%.


def describe_targets(
    known: xr.Dataset, shifts: Sequence[xr.Dataset], sources: Sequence[str]
) -> list[str]:
    """What the targets imply for everyone else, and how they were changed to fit the results."""

    def draws(name: str) -> np.ndarray:
        return np.concatenate([block[name].to_numpy()[0] for block in shifts])

    notes = []
    for table, remainder in enumerate(draws("remainder").T):
        if not np.isnan(remainder).any():
            spread = f" (standard deviation {remainder.std():.3f})" * bool(remainder.std() > 5e-4)
            notes.append(
                f"The targets of {sources[table]} leave everyone else a share of "
                f"{remainder.mean():.3f}{spread}."
            )
    given, used = known["target_given"].to_numpy(), draws("target_used")
    # In logits, where noise leaves the mean unchanged.
    centre, error = expit(logit(used).mean(axis=0)), used.std(axis=0) / np.sqrt(len(used))
    moved = np.abs(centre - given)
    is_moved = moved > 1e-6 + 4 * error
    if is_moved.any():
        changes = [
            f"{known['target'][at].item()} {given[at]:.4f} to {centre[at]:.4f}"
            for at in np.argsort(-moved * is_moved)[: min(6, is_moved.sum())]
        ]
        notes.append(
            f"Targets moved to agree with the results and each other: {'; '.join(changes)}."
        )
    shift = np.abs(draws("target_shift").mean(axis=0))
    if shift.max() > _LARGE_SHIFT:
        notes.append(
            f"The target for {known['target'][shift.argmax()].item()} is far from the survey: it "
            f"shifts those voters by {shift.max():.1f} logits. Check that the targets are of "
            "these districts and this election."
        )
    if redrawn := (draws("redraws") > 0).mean():
        notes.append(f"In {redrawn:.1%} of draws the targets fell out of reach and were redrawn.")
    return notes
