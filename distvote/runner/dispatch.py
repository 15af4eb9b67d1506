"""Hands tasks to a Dask cluster, whose workers may die, come late or run other code.

A task is submitted once those before it have ended. Results lie in the store, so Dask is told of
no dependency: it would recompute whatever a dead worker had finished.
"""

import graphlib
import pickle
import queue
import uuid
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from distributed import Client, Future, KilledWorker

from distvote.errors import RunError
from distvote.runner.release import release
from distvote.store.faults import StoreError

SUBMISSIONS = 3
"""Of a task whose workers die. Within each, Dask itself forgives three deaths."""
_IDLE_SECONDS = 5.0


@dataclass(frozen=True)
class Task:
    action: Callable[[], None]
    needs: Sequence[str] = ()


def run_tasks(
    client: Client,
    tasks: Mapping[str, Task],
    on_end: Callable[[], None],
    on_idle: Callable[[], None],
) -> tuple[set[str], dict[str, BaseException]]:
    """The tasks that finished, and the errors of those that failed. The rest needed a failed one.

    A fault of the store or the cluster is raised at once, since every task would meet it.
    """
    order = graphlib.TopologicalSorter({name: task.needs for name, task in tasks.items()})
    order.prepare()
    stage, run = f"distvote-{uuid.uuid4().hex}", _on_same_release(release())
    running: dict[str, Future] = {}
    ended: queue.SimpleQueue[str] = queue.SimpleQueue()
    submissions: Counter[str] = Counter()
    finished: set[str] = set()
    errors: dict[str, BaseException] = {}

    def submit(name: str) -> None:
        submissions[name] += 1
        payload = pickle.dumps(tasks[name].action)
        if client.status != "running":
            raise _lost_cluster()
        # Keys of one family wait on the scheduler, where a worker that joins late can take them.
        running[name] = client.submit(run, payload, key=(stage, name, submissions[name]))
        running[name].add_done_callback(lambda _: ended.put(name))

    try:
        while True:
            for name in order.get_ready():
                submit(name)
            if not running:
                return finished, {name: errors[name] for name in tasks if name in errors}
            try:
                name = ended.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                on_idle()
                continue
            error = _outcome(running.pop(name))
            if isinstance(error, KilledWorker) and submissions[name] < SUBMISSIONS:
                submit(name)
                continue
            if error is None:
                finished.add(name)
                order.done(name)
            else:
                errors[name] = _explain(error)
            on_end()
    finally:
        for future in running.values():
            future.release()


def _on_same_release(expected: str) -> Callable[[bytes], None]:
    """Runs a pickled task, unless the worker has another distvote.

    A nested function travels by value, so it runs where distvote is absent or laid out otherwise,
    and the scheduler needs no distvote at all.
    """

    def run(payload: bytes) -> None:
        import pickle
        import socket

        try:
            from distvote.runner.release import release

            found = f"distvote {release()}"
        except ImportError:
            found = "no usable distvote"
        if found != f"distvote {expected}":
            fault = f"A worker on {socket.gethostname()} has {found}, and this is {expected}."
            raise ImportError(fault, name="distvote")
        pickle.loads(payload)()

    return run


def _outcome(future: Future) -> BaseException | None:
    """The error of a task that has ended, if any. One that is `lost` finished before its worker."""
    try:
        if future.cancelled():
            raise _lost_cluster()
        error: BaseException | None = future.exception() if future.status == "error" else None
    finally:
        future.release()
    if isinstance(error, StoreError):
        raise error
    if isinstance(error, ImportError) and error.name == "distvote":
        raise RunError(str(error), "Install the same distvote everywhere, and restart the workers.")
    return error


def _explain(error: BaseException) -> BaseException:
    if not isinstance(error, KilledWorker):
        return error
    return RunError(
        "every worker that took it died.",
        "See the workers' logs: they may need more memory, or a longer time limit.",
    )


def _lost_cluster() -> RunError:
    return RunError(
        "The Dask scheduler has gone, or has cancelled this run.",
        "Start it and run again. Finished units are kept.",
    )
