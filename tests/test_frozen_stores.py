"""A store of every released format opens, whole."""

import json
from pathlib import Path

import pytest

import distvote
from distvote.jobs.kind import KIND_NAMES, load_kind
from distvote.store.schema import FORMAT_VERSION
from storage.freeze import digests

STORAGE = Path(__file__).parents[1] / "storage"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("kind", KIND_NAMES)
def test_a_frozen_store_keeps_every_value_and_exports(version, kind):
    results = distvote.open(STORAGE / f"v{version}" / f"{kind}.zarr")
    expected = json.loads((STORAGE / f"v{version}" / f"{kind}.json").read_text())
    found = digests(results, list(results.attrs["groups"]))
    assert {name: found.get(name) for name in expected} == expected
    for table in load_kind(kind).tables:
        assert len(distvote.export(results, table)), table
