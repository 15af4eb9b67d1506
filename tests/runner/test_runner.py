"""The runner and the store, on a local folder and on S3."""

import errno
import threading
from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import pytest
import xarray as xr

from distvote.errors import InputError, RunError
from distvote.runner import tasks
from distvote.runner.status import read_status
from distvote.store import hold, schema
from distvote.store.folder import Folder
from distvote.store.root import open_tree
from distvote.store.saved import Saved, finished_units
from distvote.store.staging import check_one_writer
from tests.runner import toy


def contents(store):
    files, root = fsspec.url_to_fs(store, use_listings_cache=False)
    paths = [path for path in files.find(root) if "/holds/" not in path]
    return {path.removeprefix(f"{root}/"): files.cat_file(path) for path in paths}


def test_plain_xarray_opens_the_store_with_parts_placed_by_label(store):
    toy.run(store)
    tree = xr.open_datatree(store, engine="zarr")
    assert set(tree.children) == {"rolls", "totals"}
    rolls = tree["rolls"]
    assert rolls["roll"].sel(chain=0, die="blue").isnull().all()
    assert int(rolls["roll"].count()) == 25
    assert float(tree["totals"]["total"]) == pytest.approx(float(rolls["roll"].sum()))
    assert rolls["owner"].to_numpy().tolist() == ["Zoë", "=1+1"]
    assert "tone" in rolls.coords


def test_draws_do_not_depend_on_the_number_of_workers(store, tmp_path):
    toy.run(store, workers=1)
    toy.run(tmp_path / "other.zarr", workers=3)
    one, three = (open_tree(Folder(s))["rolls"]["roll"] for s in (store, tmp_path / "other.zarr"))
    xr.testing.assert_equal(one, three)
    assert not np.allclose(one.sel(chain=1), one.sel(chain=2))


def test_a_failure_loses_no_other_unit_and_a_rerun_does_only_what_is_missing(store):
    toy.faults[1] = [ZeroDivisionError("loaded die")]
    with pytest.raises(RunError, match=r"roll 1.*loaded die"):
        toy.run(store)
    status = read_status(Folder(store))
    assert (status.state, status.done, status.left) == ("unfinished", 2, 1)
    assert list(status.failures) == ["roll 1"]
    assert not xr.open_datatree(store, engine="zarr").children
    with pytest.raises(InputError, match="no finished results"):
        open_tree(Folder(store))
    toy.calls.clear()
    toy.run(store)
    assert toy.calls == ["roll 1", "total"]
    toy.run(store)
    assert toy.calls == ["roll 1", "total"]
    assert read_status(Folder(store)).state == "complete"


def test_passing_faults_are_retried_and_lasting_ones_are_reported(store):
    toy.faults[0] = [ConnectionResetError("reset")] * (tasks.ATTEMPTS - 1)
    toy.faults[1] = [ConnectionResetError("reset for good")] * tasks.ATTEMPTS
    toy.faults[2] = [OSError(errno.ENOSPC, "No space left on device")]
    with pytest.raises(RunError):
        toy.run(store)
    failures = read_status(Folder(store)).failures
    assert set(failures) == {"roll 1", "roll 2"}
    assert "reset for good" in failures["roll 1"]


def test_a_later_stage_changes_without_a_refit(store):
    toy.run(store)
    before = float(open_tree(Folder(store))["totals"]["total"])
    toy.calls.clear()
    toy.run(store, bonus=10)
    assert toy.calls == ["total"]
    assert float(open_tree(Folder(store))["totals"]["total"]) == pytest.approx(before + 10)


def test_discarding_draws_takes_refit(store):
    toy.run(store)
    before = contents(store)
    with pytest.raises(InputError, match=r"draws was 5 and is 6(.|\n)*--refit"):
        toy.run(store, draws=6)
    assert contents(store) == before
    toy.run(store, draws=6, refit=True)
    assert open_tree(Folder(store))["rolls"].sizes["draw"] == 6
    assert len(contents(store)) == len(before)


def test_bad_input_found_by_a_unit_leaves_no_trace(store):
    with pytest.raises(InputError, match="draws"):
        toy.run(store, draws=-1)
    assert not Folder(store).exists()
    toy.run(store)
    before = contents(store)
    for change in ({"draws": -1}, {"bonus": -1}):
        with pytest.raises(InputError, match="negative"):
            toy.run(store, refit=True, **change)
        assert contents(store) == before


def test_bad_input_found_after_the_fits_keeps_them(store):
    with pytest.raises(InputError, match="bonus"):
        toy.run(store, bonus=-1)
    toy.calls.clear()
    toy.run(store)
    assert toy.calls == ["total"]


def test_rounds_that_a_run_does_not_need_are_kept_until_a_refit(store):
    toy.run(store, rounds=3)
    toy.run(store, rounds=1)
    toy.run(store, rounds=1, bonus=1)
    toy.calls.clear()
    toy.run(store, rounds=3)
    assert toy.calls == ["total"]
    toy.run(store, draws=6, refit=True)
    assert len(finished_units(Folder(store))) == 4


@pytest.mark.parametrize("deleted", ["work", "work/units"])
def test_a_store_without_its_private_copies_opens_and_guards_its_draws(store, deleted):
    toy.run(store)
    before = open_tree(Folder(store)).compute()
    Folder(store).remove(deleted)
    assert read_status(Folder(store)).state == "complete"
    with pytest.raises(InputError, match=r"draws was 5 and is 6(.|\n)*--refit"):
        toy.run(store, draws=6)
    xr.testing.assert_identical(open_tree(Folder(store)).compute(), before)
    toy.run(store)
    xr.testing.assert_identical(open_tree(Folder(store)).compute(), before)


@pytest.mark.parametrize("name", ["notes.txt", "zarr.json"])
def test_what_is_not_a_store_is_never_overwritten(store, name):
    Folder(store).make("")
    Folder(store).write_json(name, {})
    for target in (store, f"{store}/{name}"):
        with pytest.raises(InputError, match="not a distvote store"):
            toy.run(target, refit=True)
    assert contents(store) == {name: b"{}"}


def test_a_second_run_is_refused_until_the_hold_lapses(store, monkeypatch):
    toy.run(store)
    with hold.Hold(Folder(store)) as first:
        with pytest.raises(InputError, match=r"held by process \d+"):
            toy.run(store)
        monkeypatch.setattr(hold, "LAPSE_SECONDS", -1)
        toy.run(store)
        with pytest.raises(RunError, match="taken over"):
            first.confirm()


def test_a_store_that_is_deleted_mid_run_is_not_brought_back(store):
    toy.faults[0] = [lambda: Folder(store).remove("")]
    with pytest.raises(RunError, match="has gone"):
        toy.run(store, workers=1)
    assert not Folder(store).exists()
    toy.run(store)


def test_a_failed_save_is_retried_without_computing_again(store, monkeypatch):
    write, faults = Saved.write, [TimeoutError("slow")] * (tasks.ATTEMPTS - 1)

    def flaky(*arguments):
        if faults:
            raise faults.pop()
        write(*arguments)

    monkeypatch.setattr(Saved, "write", flaky)
    toy.run(store, workers=1)
    assert sorted(toy.calls) == ["roll 0", "roll 1", "roll 2", "total"]


def test_of_runs_that_race_for_a_store_one_wins(store):
    toy.run(store)
    folder, together = Folder(store), threading.Barrier(4, timeout=60)

    def race(_):
        together.wait()
        try:
            with hold.Hold(folder):
                together.wait()
        except InputError:
            together.wait()
            return False
        return True

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(race, range(4))) == 1


@pytest.mark.parametrize("url", ["s3://bucket/a*", "s3://bucket/a[1]", "s3://key:secret@bucket/a"])
def test_a_url_with_wildcards_or_a_password_is_refused(url):
    with pytest.raises(InputError, match="URL cannot hold") as refusal:
        Folder(url)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("bounds", [[(0, 4), (0, 4)], [(0, 4), (2, 6)], [(0, 3), (3, 8)]])
def test_two_writers_of_one_chunk_are_refused(bounds):
    with pytest.raises(ValueError, match="another writer"):
        check_one_writer([{"draw": slice(*pair)} for pair in bounds], {"draw": 8})


def test_a_variable_outside_the_schema_is_refused(toy_kind):
    with pytest.raises(ValueError, match="dimensions"):
        schema.declaration("toy", "rolls", "roll", ["draw", "chain", "die"])
    with pytest.raises(ValueError, match="does not declare"):
        schema.declaration("toy", "rolls", "surprise", [])
