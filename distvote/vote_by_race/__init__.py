"""Vote by race in every district, after Kuriwaki, Ansolabehere, Dagonel and Yamauchi."""

from distvote.inference.rounds import Sampling
from distvote.vote_by_race.methods.calibration import calibrate
from distvote.vote_by_race.methods.change import change
from distvote.vote_by_race.methods.example import example_results
from distvote.vote_by_race.methods.fitting import fit_vote_model
from distvote.vote_by_race.methods.model import VoteModel, vote_model
from distvote.vote_by_race.methods.prior import prior_shares
from distvote.vote_by_race.methods.quantities import electorate, racial_gap, share
from distvote.vote_by_race.methods.simple import simple_estimates
from distvote.vote_by_race.methods.simulate import Electorate, simulate_electorate
from distvote.vote_by_race.methods.synthesis import synthesize
from distvote.vote_by_race.methods.variation import (
    calibration_effects,
    gap_distribution,
    variance_explained,
)

__all__ = [
    "Electorate",
    "Sampling",
    "VoteModel",
    "calibrate",
    "calibration_effects",
    "change",
    "electorate",
    "example_results",
    "fit_vote_model",
    "gap_distribution",
    "prior_shares",
    "racial_gap",
    "share",
    "simple_estimates",
    "simulate_electorate",
    "synthesize",
    "variance_explained",
    "vote_model",
]
