"""Whether a fit has converged."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import xarray as xr

lazy from distvote.kernels import diagnostics

MAX_RHAT = 1.01
MIN_ESS = 400
_WORST = 1e9  # Stands for an infinite R-hat, which JSON cannot hold.


@dataclass(frozen=True)
class Convergence:
    """The worst R-hat and bulk ESS among some quantities, and whose they are."""

    rhat: float = 1.0
    rhat_of: str = ""
    ess: float = _WORST
    ess_of: str = ""

    @property
    def converged(self) -> bool:
        return self.rhat < MAX_RHAT and self.ess >= MIN_ESS

    def __str__(self) -> str:
        return (
            f"{'converged' if self.converged else 'NOT converged'}: "
            f"largest R-hat {self.rhat:.3f} ({self.rhat_of}), "
            f"smallest bulk ESS {self.ess:.0f} ({self.ess_of})"
        )


def worst(parts: Iterable[Convergence]) -> Convergence:
    """The convergence of several sets of quantities taken together."""
    parts = [Convergence(), *parts]
    by_rhat = max(reversed(parts), key=lambda part: part.rhat)
    by_ess = min(parts, key=lambda part: part.ess)
    return Convergence(by_rhat.rhat, by_rhat.rhat_of, by_ess.ess, by_ess.ess_of)


def rhat_and_ess(draws: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """R-hat and bulk ESS over `chain` and `draw`.

    Both are NaN for a quantity that is absent or the same in every draw. One that is finite in
    only some draws gets the worst values.
    """
    draws = draws.transpose(..., "chain", "draw")
    values = draws.to_numpy().reshape(-1, *draws.shape[-2:])
    low, high = values.min(axis=(1, 2)), values.max(axis=(1, 2))
    finite = np.isfinite(low) & np.isfinite(high)
    rhat, ess = np.full((2, len(values)), np.nan)
    broken = np.flatnonzero(~finite)[~np.isnan(values[~finite]).all(axis=(1, 2))]
    rhat[broken], ess[broken] = _WORST, 0
    varying = finite & (low < high)
    rhat[varying], ess[varying] = diagnostics.rhat_and_ess(values[varying])
    rhat = np.minimum(rhat, _WORST)
    layout = draws.isel(chain=0, draw=0, drop=True)
    return layout.copy(data=rhat.reshape(layout.shape)), layout.copy(data=ess.reshape(layout.shape))


def diagnose(draws: xr.Dataset) -> Convergence:
    """The worst diagnostics among all the variables of `draws`."""
    parts = []
    for name, variable in draws.items():
        rhat, ess = rhat_and_ess(variable)
        if rhat.notnull().any():
            parts.append(Convergence(*_largest(str(name), rhat), *_largest(str(name), ess, -1)))
    return worst(parts)


def _largest(name: str, values: xr.DataArray, sign: int = 1) -> tuple[float, str]:
    found = values[np.unravel_index(np.nanargmax(sign * values.to_numpy()), values.shape)]
    labels = ", ".join(str(found[dim].item()) for dim in values.dims if dim in found.coords)
    return float(found), f"{name}[{labels}]" if labels else name
