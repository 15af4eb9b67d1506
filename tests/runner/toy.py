"""A kind of work that has nothing to do with elections."""

import numpy as np
import xarray as xr

from distvote.errors import InputError
from distvote.inference.convergence import Convergence
from distvote.runner.execute import execute
from distvote.runner.plan import Group, Outcome, Plan, Unit
from distvote.store.folder import Folder

SCHEMA = {
    "rolls": {
        "description": "Rolls of dice.",
        "variables": {
            "roll": {
                "dims": ["chain", "draw", "die"],
                "dtype": "float64",
                "description": "A roll.",
            },
            "owner": {"dims": ["die"], "dtype": "str", "description": "Whose die."},
        },
    },
    "totals": {
        "description": "Totals.",
        "variables": {"total": {"dims": [], "dtype": "float64", "description": "The sum."}},
    },
}
calls = []
faults = {}


def roll(chain, draws, seed, earlier=None):
    calls.append(f"roll {chain}")
    if draws < 0:
        raise InputError("The number of draws is negative.", "Make it positive.")
    if faults.get(chain):
        fault = faults[chain].pop()
        if isinstance(fault, Exception):
            raise fault
        fault()
    dice = ["red", "blue"][: chain + 1]
    values = np.random.default_rng(seed).random((1, draws, len(dice)))
    coords = {"chain": [chain], "draw": np.arange(draws), "die": dice}
    return {"rolls": xr.Dataset({"roll": (("chain", "draw", "die"), values)}, coords)}


def add_up(rolls, bonus):
    calls.append("total")
    if bonus < 0:
        raise InputError("The bonus is negative.", "Make it positive.")
    total = bonus + sum(float(saved["rolls"]["roll"].sum()) for saved in rolls)
    return {"totals": xr.Dataset({"total": total})}


def run(store, draws=5, bonus=0, rounds=1, **options):
    fits = [Unit(f"roll {c}", roll, {"chain": c, "draws": draws}, job_seed=1) for c in range(3)]
    rolls = fits
    for _ in range(1, rounds):
        rolls = [Unit(f"{u.name} on", roll, {**u.inputs, "earlier": u}, job_seed=1) for u in rolls]
    total = Unit("total", add_up, {"rolls": rolls, "bonus": bonus})
    frame = xr.Dataset(
        {"owner": ("die", ["Zoë", "=1+1"])}, {"die": ["blue", "red"], "tone": ("die", ["a", "b"])}
    )

    def steps(compute):
        compute([total], "Rolling")
        groups = [Group("rolls", rolls, ["chain"], frame), Group("totals", [total])]
        return Outcome(groups, {"dice": Convergence(1.0, "roll", 500, "roll")})

    attributes = {"kind": "toy", "job": {"draws": draws, "bonus": bonus}, "digests": {}}
    return execute(Plan(fits, steps), Folder(store), attributes, show_progress=False, **options)
