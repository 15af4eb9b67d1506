"""distvote works outside the checkout, installed from a wheel or from a git URL."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from distvote.jobs.kind import KIND_NAMES

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
FINDS_ITS_FILES = """
from distvote.resources import resource
from distvote.store.schema import load_schema
assert "estimates" in load_schema("vote-by-race")
print(resource("stan/vote_model.stan").resolve(strict=True))
print(resource("stan/logisticc.stan").resolve(strict=True))
"""
WRITES_REPORTS = """
import pathlib, sys, distvote
for store in sys.argv[1:]:
    distvote.report(store, pathlib.Path(store).stem + ".html")
"""


def run(*line, **options):
    finished = subprocess.run(line, capture_output=True, text=True, check=False, **options)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@pytest.fixture(params=["wheel", "git"])
def python(request, tmp_path):
    """Runs Python in an empty folder, on a new install and this environment's libraries."""
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    if request.param == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, ROOT)
        source = next(tmp_path.glob("*.whl"))
    elif (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is no git checkout")
    run(*pip, "install", *offline, "--no-compile", "--target", tmp_path / "installed", source)
    (tmp_path / "empty").mkdir()
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    return lambda *line: run(sys.executable, *line, cwd=tmp_path / "empty", env=environment)


def test_it_finds_its_schema_stan_programs_and_templates(python, tmp_path):
    programs = python("-c", FINDS_ITS_FILES).splitlines()
    assert [Path(path).is_relative_to(tmp_path.resolve()) for path in programs] == [True, True]
    python("-m", "distvote", "init", "ecological", "job.toml")
    stores = [ROOT / "storage" / "v1" / f"{kind}.zarr" for kind in KIND_NAMES]
    python("-c", WRITES_REPORTS, *stores)
    for store in stores:
        assert "<svg" in (tmp_path / "empty" / f"{store.stem}.html").read_text("utf-8")


@pytest.mark.long
def test_it_runs_every_demo(python, tmp_path):
    for kind in KIND_NAMES:
        assert "rmse" in python("-m", "distvote", "demo", kind, "--kind", kind)
        assert list((tmp_path / "empty" / kind).glob("*.html"))
