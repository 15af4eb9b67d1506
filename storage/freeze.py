"""Writes a small store of each kind in the current format, with a digest of every array.

Run it once, as `python storage/freeze.py`, when the format's version rises. Never rerun it for a
released version: the tests open those stores to prove that old results stay readable.
"""

import json
import shutil
from pathlib import Path

import xarray as xr

import distvote
from distvote.ecological.methods.simulate import CONTESTS, GROUPS, simulate_precincts
from distvote.logisticc import simulate_elections
from distvote.runner.fingerprint import digest
from distvote.store.schema import FORMAT_VERSION
from distvote.vote_by_race import simulate_electorate


def small_jobs() -> list[dict]:
    """Their inputs are DataFrames, so that no store records a path."""
    voters = simulate_electorate(1, states=2, districts=5, respondents=600)
    chamber = simulate_elections(12, range(2012, 2023, 2), without_votes=[2022])
    vote_by_race = {
        "kind": "vote-by-race",
        "cells": {"variables": ["race", "sex"]},
        "survey": {
            "path": voters.survey,
            "outcome": {"column": "vote", "yes": "Republican", "no": "Democrat"},
        },
        "population": {"joint": voters.population},
        "results": {
            "path": voters.results,
            "yes": "rep_votes",
            "no": "dem_votes",
            "turnout": {"votes": "total_votes"},
        },
        "targets": [{"path": voters.targets[:3], "share": "rep_share", "se": 0.005}],
    }
    logisticc = {
        "kind": "logisticc",
        "elections": {"path": chamber.table},
        "forecast": {"years": [2022]},
    }
    precincts = simulate_precincts(1, districts=2, precincts=12).table
    ecological = {
        "kind": "ecological",
        "precincts": {"path": precincts, "district": "cd", "total": "vap", "groups": GROUPS},
        "contests": [{"name": name, "choices": choices} for name, choices in CONTESTS.items()],
    }
    return [vote_by_race, logisticc, ecological]


def digests(results: xr.DataTree, groups: list[str]) -> dict[str, str]:
    return {
        f"{group}/{name}": digest([variable.dims, variable.to_numpy()])
        for group in sorted(groups)
        for name, variable in sorted(results[group].variables.items())
    }


def freeze(folder: Path) -> None:
    folder.mkdir()
    for job in small_jobs():
        store = folder / f"{job['kind']}.zarr"
        results = distvote.run(job | {"sampling": {"chains": 2, "draws": 10}}, store=store)
        shutil.rmtree(store / "work")
        found = digests(results, list(results.attrs["groups"]))
        store.with_suffix(".json").write_text(json.dumps(found, indent=0) + "\n", "utf-8")


if __name__ == "__main__":
    freeze(Path(__file__).resolve().parent / f"v{FORMAT_VERSION}")
