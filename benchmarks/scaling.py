"""The speed-up from one worker to two, and a projection to more.

    python -m benchmarks.scaling [JOB ...]

With no job, it runs a simulated House of `vote-by-race` and the `logisticc` demo. The projection
replays the one-worker run's tasks, with their measured times and dependencies, on more workers.
"""

import argparse
import heapq
import logging
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

from distributed import Client, LocalCluster, get_task_stream

import distvote
from benchmarks.harness import quietly, timed
from distvote.jobs.kind import load_kind
from distvote.runner import coordinator
from distvote.runner.dispatch import Task, run_tasks
from distvote.vote_by_race.job.demo import write_job
from distvote.vote_by_race.methods.simulate import simulate_electorate

PROJECTED = (2, 16, 200)
_EMPTY_TASKS = 500


@dataclass
class Stage:
    """Tasks that the coordinator handed out together."""

    needs: dict[str, list[str]]
    seconds: dict[str, float]
    elapsed: float


def write_house(folder, times=1):
    """A simulated House with 30,000 two-party voters in its survey, or a multiple of it."""
    folder.mkdir()
    electorate = simulate_electorate(
        1, states=50, districts=435 * times, respondents=43_000 * times
    )
    # No state has this many seats in Congress, so they are read as a legislature's.
    tables = ("survey", "population", "education", "results")
    renamed = {t: getattr(electorate, t).rename(columns={"cd": "district"}) for t in tables}
    job = write_job(replace(electorate, **renamed), folder, seed=1)
    job.write_text(f'geography = "state-lower"\n{job.read_text()}')
    return job


def worker_processes(**options):
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
        **options,
    )


def overhead_per_task():
    """Seconds that an empty task takes to pass through a scheduler and a worker process."""
    tasks = {str(index): Task(time.time) for index in range(_EMPTY_TASKS)}
    with worker_processes() as cluster, Client(cluster, set_as_default=False) as client:
        for _ in range(2):  # The first pass imports distvote on the workers.
            _, seconds = timed(lambda: run_tasks(client, tasks, lambda: None, lambda: None))
    return seconds / len(tasks)


def run(job, workers, **options):
    """A run's seconds, from reading the inputs to opening the store, and its stages."""
    stages = []

    def recording(client, tasks, *callbacks):
        with get_task_stream(client) as stream:
            outcome, elapsed = timed(lambda: run_tasks(client, tasks, *callbacks))
        seconds = {
            event["key"][1]: sum(span["stop"] - span["start"] for span in event["startstops"])
            for event in stream.data
        }
        stages.append(Stage({name: list(t.needs) for name, t in tasks.items()}, seconds, elapsed))
        return outcome

    with (
        tempfile.TemporaryDirectory() as store,
        mock.patch.object(coordinator, "run_tasks", recording),
    ):
        _, seconds = timed(
            lambda: distvote.run(job, store=store, workers=workers, progress=False, **options)
        )
    return seconds, stages


def replay(stage, workers, overhead):
    """A stage's seconds, if the scheduler hands out one task at a time to the first free worker."""
    free, ends, scheduler = [0.0] * workers, {}, 0.0
    waiting = dict(stage.needs)
    while waiting:
        ready = {
            name: max((ends[need] for need in needs), default=0.0)
            for name, needs in waiting.items()
            if all(need in ends for need in needs)
        }
        for name in sorted(ready, key=ready.get):
            scheduler = max(scheduler, ready[name]) + overhead
            ends[name] = max(scheduler, heapq.heappop(free)) + stage.seconds[name]
            heapq.heappush(free, ends[name])
            del waiting[name]
    return max(ends.values())


def report(name, job, overhead):
    with quietly():  # Loads the kernels.
        run(job, 2, overrides={"sampling.warmup": 5, "sampling.draws": 10})
    (one, stages), (two, _) = run(job, 1), run(job, 2)
    serial = one - sum(stage.elapsed for stage in stages)
    times = [seconds for stage in stages for seconds in stage.seconds.values()]
    print(
        f"\n{name}: {len(times)} tasks of {sum(times):.1f} s, the longest {max(times):.1f} s;"
        f" {serial:.1f} s on the coordinator alone\n{'workers':>8}{'seconds':>9}{'speed-up':>10}"
    )
    rows = [(1, one, "measured"), (2, two, "measured")] + [
        (workers, serial + sum(replay(stage, workers, overhead) for stage in stages), "projected")
        for workers in PROJECTED
    ]
    for workers, seconds, source in rows:
        print(f"{workers:>8}{seconds:>9.1f}{one / seconds:>10.2f}  {source}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", type=Path)
    jobs = {job.stem: job for job in parser.parse_args().jobs}
    overhead = overhead_per_task()
    print(f"scheduler overhead: {1000 * overhead:.1f} ms a task")
    with tempfile.TemporaryDirectory() as folder:
        jobs = jobs or {
            "vote-by-race, simulated House": write_house(Path(folder, "house")),
            "logisticc, demo": load_kind("logisticc").write_demo(Path(folder)),
        }
        for name, job in jobs.items():
            report(name, job, overhead)


if __name__ == "__main__":
    main()
