"""The variants of the model, as settings of its switches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit

from distvote.errors import InputError

_PAPER_VARYING = (
    "intercept",
    "lag",
    "dem_incumbent",
    "rep_incumbent",
    "rep_retirement",
    "uncontested",
)
_PAPER_COVARIATES = (*_PAPER_VARYING, "south", "involuntary", "lag_uncontested", "midterm_penalty")
_PRIORS = {
    "midterm_penalty": (-0.5, 0.2),
    "midterm": (0.0, 0.15),
    "exposure": (0.0, 0.5),
    "state_lean": (0.0, 0.2),
}

_DEFAULT_VARYING = ("intercept", "lag")
_DEFAULT_MAIN = (
    *_DEFAULT_VARYING,
    "incumbent",
    "lean",
    "state_lean",
    "midterm",
    "exposure",
    "uncontested",
    "lag_uncontested",
)
# Each of these adds little, and three years would overfit them without a tight prior.
_DEFAULT_MINOR = (
    "holder",
    "lag_incumbent",
    "gained_seat",
    "involuntary",
    "open_lag",
    "open_lean",
    "earlier_gap",
    "earlier_uncontested",
    "lag_uncontested_lean",
    "south",
    "south_lean",
    "south_incumbent",
    "south_lag_uncontested",
)


@dataclass(frozen=True)
class Variant:
    """One setting of the model. Priors are stated on the logit scale."""

    errors: Literal["t", "normal", "beta"] = "t"
    scale: Literal["logit", "vote"] = "logit"
    covariates: tuple[str, ...] = _PAPER_COVARIATES
    """The intercept and the lag come first."""
    varying: tuple[str, ...] = _PAPER_VARYING
    """The covariates with year effects. If there are any, the error scale varies too."""
    district_effects: bool = True
    uses_history: bool = False
    """Whether years outside the fit inform the year scales and the national covariates."""
    scale_mean: float = 0.2
    priors: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The mean and standard deviation of coefficients, where they are not the usual ones."""

    @property
    def unit(self) -> float:
        """One logit on this variant's scale, at an even vote."""
        return 1.0 if self.scale == "logit" else 0.25

    def prior(self, covariate: str) -> tuple[float, float]:
        """A coefficient's prior mean and standard deviation, on this variant's scale."""
        mean, sd = self.priors.get(covariate, _PRIORS.get(covariate, (0.0, 1.0)))
        unit = 1.0 if covariate == "lag" else self.unit
        return mean * unit, sd * unit

    def from_share(self, share: Any) -> Any:
        return logit(share) if self.scale == "logit" else share - 0.5

    def to_share(self, value: Any) -> Any:
        return expit(value) if self.scale == "logit" else np.clip(value + 0.5, 0.0, 1.0)

    def extended(self, covariates: Sequence[str] = (), varying: Sequence[str] = ()) -> Variant:
        """This variant with a user's covariates. They vary only if it has year effects."""
        return replace(
            self,
            covariates=tuple(dict.fromkeys([*self.covariates, *covariates])),
            varying=tuple(dict.fromkeys([*self.varying, *varying])) if self.varying else (),
        )


VARIANTS = {
    "default": Variant(
        covariates=(*_DEFAULT_MAIN, *_DEFAULT_MINOR),
        varying=_DEFAULT_VARYING,
        uses_history=True,
        priors=dict.fromkeys(_DEFAULT_MINOR, (0.0, 0.07)),
    ),
    "paper": Variant(),
    "normal": Variant(
        "normal", "vote", (*_PAPER_VARYING, "south"), varying=(), district_effects=False
    ),
    "t": Variant("t", "vote", varying=(), district_effects=False),
    "logistic-t": Variant(varying=(), district_effects=False),
    "independent": Variant(varying=()),
    "normal-trend": Variant("normal", "vote", district_effects=False),
    "logistic-normal": Variant("normal"),
    "beta": Variant("beta"),
}


def find_variant(variant: str | Variant) -> Variant:
    """The variant with this name."""
    if isinstance(variant, Variant):
        return variant
    if variant not in VARIANTS:
        near = "".join(f"Did you mean {n!r}? " for n in get_close_matches(variant, VARIANTS, n=1))
        raise InputError(
            f"Unknown variant {variant!r}.", f"{near}The variants are {', '.join(VARIANTS)}."
        )
    return VARIANTS[variant]
