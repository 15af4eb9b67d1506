"""Small jobs of each kind, and what tests ask of their stores."""

import xarray as xr

import distvote
from distvote.jobs.kind import load_kind
from distvote.store.folder import Folder
from distvote.store.saved import UNITS, finished_units
from distvote.vote_by_race.job.demo import write_job
from distvote.vote_by_race.methods.simulate import simulate_electorate

_SHORT = "\n[sampling]\nchains = {chains}\nwarmup = 50\ndraws = 100\n"


def write_small_job(kind, folder, sampling=_SHORT):
    if kind == "vote-by-race":
        electorate = simulate_electorate(1, states=3, districts=9, respondents=1500)
        job = write_job(electorate, folder, seed=1)
    else:
        job = load_kind(kind).write_demo(folder)
    text = (
        job.read_text().replace("[2004, 2020]", "[2014, 2020]").replace(', "paper", "normal"', "")
    )
    job.write_text(text + sampling.format(chains=4 if kind == "vote-by-race" else 2))
    return job


def results(store):
    """Every public value, as plain xarray reads it. Attributes name paths, so they are left out."""
    with xr.open_datatree(store, engine="zarr") as tree:
        return {name: node.to_dataset().drop_attrs().load() for name, node in tree.children.items()}


def assert_same_results(store, expected):
    found = results(store)
    assert found.keys() == expected.keys()
    assert found
    for name, group in expected.items():
        xr.testing.assert_identical(found[name], group)


def finished(store):
    return finished_units(Folder(store))


def markers(store):
    """When each finished unit was saved, by its name and fingerprint."""
    folder = Folder(store)
    paths = {key: f"{UNITS}/{key}.json" for key in finished_units(folder)}
    return {(folder.read_json(p)["name"], key): folder.modified(p) for key, p in paths.items()}


def assert_rerun_completes(job, store, expected):
    """A rerun gives the usual results, and repeats no unit that had finished."""
    before = markers(store)
    assert before
    assert not Folder(store).read_json("zarr.json")["attributes"]["complete"]
    distvote.run(job, store=store, workers=1, progress=False)
    assert before.items() <= markers(store).items()
    assert_same_results(store, expected)


def one_message(output):
    """What a run printed after its progress: a fault and a remedy, and nothing else."""
    before, _, message = output.partition("error: ")
    assert len(message.splitlines()) == 2, output
    assert not any(noise in before for noise in ("Traceback", "distributed", "Warning")), output
    return message
