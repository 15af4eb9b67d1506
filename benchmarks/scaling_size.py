"""A simulated House and ten times the House, each on two worker processes limited to 2 GiB.

    python -m benchmarks.scaling_size [--draws 25]

Both run four chains for the same number of iterations. Fewer draws give the cost per iteration
sooner, but only the default, 2,000 in all, gives the memory of a whole job.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from distributed import Client

import distvote
from benchmarks.harness import timed
from benchmarks.scaling import worker_processes, write_house
from distvote.inference.rounds import Sampling
from distvote.store.folder import Folder
from distvote.store.saved import UNITS, finished_units
from distvote.vote_by_race.methods.fitting import rounds


def peak_gib():
    """Linux's high-water mark of this process's resident memory."""
    (line,) = (x for x in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in x)
    return int(line.split()[1]) / 2**20


def milliseconds_per_iteration(store, draws):
    """Of the quickest chain, since a worker's first chain also loads the kernels."""
    folder = Folder(store)
    markers = [folder.read_json(f"{UNITS}/{key}.json") for key in finished_units(folder)]
    (only,) = rounds(Sampling(draws=draws))
    seconds = min(marker["seconds"] for marker in markers if "round" in marker["name"])
    return 1000 * seconds / (only.warmup + only.draws * only.thin)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=500, help="of each chain")
    draws = parser.parse_args().draws
    print(" districts   voters  seconds  ms/iteration  peak GiB  restarts")
    costs = []
    for times in (1, 10):
        with (
            tempfile.TemporaryDirectory() as folder,
            worker_processes(memory_limit="2GiB") as cluster,
            Client(cluster) as client,
        ):
            job, store = write_house(Path(folder, "inputs"), times), Path(folder, "results.zarr")
            workers = set(client.nthreads())
            options = {"store": store, "overrides": {"sampling.draws": draws}}
            found, seconds = timed(partial(distvote.run, job, **options))
            peaks = client.run(peak_gib)
            costs.append(milliseconds_per_iteration(store, draws))
            voters = int(found["constant_data"]["respondents"].sum())
            print(
                f"{found['estimates'].sizes['district']:>10,}{voters:>9,}{seconds:>9.1f}"
                f"{costs[-1]:>14.2f}{max(peaks.values()):>10.2f}  {len(workers - set(peaks))}",
                flush=True,
            )
    print(f"cost per iteration, ten times the House over the House: {costs[1] / costs[0]:.1f}")


if __name__ == "__main__":
    main()
