"""Ecological inference: what precinct returns alone say about how groups voted."""

from distvote.ecological.methods.polarization import polarization
from distvote.ecological.methods.precincts import tabulate_precincts
from distvote.ecological.methods.rxc import RxCFit, fit_rxc
from distvote.ecological.methods.simple import bounds, goodman_regression, homogeneous_precincts
from distvote.ecological.methods.simulate import PrecinctReturns, simulate_precincts

__all__ = [
    "PrecinctReturns",
    "RxCFit",
    "bounds",
    "fit_rxc",
    "goodman_regression",
    "homogeneous_precincts",
    "polarization",
    "simulate_precincts",
    "tabulate_precincts",
]
