"""LogisTiCC: forecasts of each seat and of the chamber, after Ebanks, Katz and King."""

from distvote.logisticc.methods.defeat import defeat_by_seat
from distvote.logisticc.methods.elections import Elections, clean_elections
from distvote.logisticc.methods.fitting import Fit, fit_refit
from distvote.logisticc.methods.forecast import NationalVote
from distvote.logisticc.methods.observed import observe
from distvote.logisticc.methods.quantities import fairness
from distvote.logisticc.methods.refits import Refit, ahead, held_out, in_sample
from distvote.logisticc.methods.scores import score_years
from distvote.logisticc.methods.simulate import Truth, simulate_elections
from distvote.logisticc.methods.variants import VARIANTS, Variant

__all__ = [
    "VARIANTS",
    "Elections",
    "Fit",
    "NationalVote",
    "Refit",
    "Truth",
    "Variant",
    "ahead",
    "clean_elections",
    "defeat_by_seat",
    "fairness",
    "fit_refit",
    "held_out",
    "in_sample",
    "observe",
    "score_years",
    "simulate_elections",
]
