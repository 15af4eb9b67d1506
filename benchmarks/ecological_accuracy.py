"""python -m benchmarks.ecological_accuracy: every precinct estimator against simulated truth."""

import tempfile
import tomllib
from pathlib import Path

import distvote
from distvote.ecological import simulate_precincts
from distvote.ecological.job.demo import score_demo, write_simulation

DISTRICTS = 20

if __name__ == "__main__":
    for context in (0, 1.5):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            returns = simulate_precincts(1, districts=DISTRICTS, context=context)
            job = write_simulation(returns, folder)
            polarized = tomllib.loads(job.read_text())["contests"][:1]
            overrides = {"contests": polarized}
            results = distvote.run(job, store=folder / "a.zarr", overrides=overrides, workers=1)
            print(f"\nGovernor, {DISTRICTS} districts of 100 precincts, context {context}")
            print(score_demo(results, folder).to_string(index=False, float_format="%.3f"))
