import pytest

from distvote.runner import tasks
from distvote.store import schema
from tests.runner import toy


@pytest.fixture
def toy_kind(monkeypatch):
    monkeypatch.setattr(schema, "load_schema", lambda kind: toy.SCHEMA)
    monkeypatch.setattr(tasks, "_FIRST_PAUSE_SECONDS", 0)
    toy.calls.clear()
    toy.faults.clear()


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.servers)])
def store(request, tmp_path, toy_kind):
    """Where a store can go, in each kind of storage."""
    if request.param == "folder":
        return str(tmp_path / "toy [1].zarr")
    return f"{request.getfixturevalue('minio').bucket()}/results/toy é.zarr"
