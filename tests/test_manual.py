"""The manual's commands and code run, its links lead somewhere, and its references are current."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from docs import generate
from tests.helpers import shared

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = [page for page in PAGES if re.match("README|tutorial|queries", page.name)]


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.stem)
def test_the_commands_and_code_run(page, tmp_path):
    # The national job runs at full length among the long tests.
    text = page.read_text("utf-8").replace("us2016.toml", "us2016.toml --set sampling.draws=20")
    folder = tmp_path / "clone"
    shutil.copytree(ROOT / "jobs", folder / "jobs")
    if "../shared" in text:
        (tmp_path / "shared").symlink_to(shared(""))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    for language, code in blocks:
        line = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        finished = subprocess.run(
            line, cwd=folder, env=os.environ | path, capture_output=True, text=True, check=False
        )
        assert finished.returncode == 0, f"{code}\n{finished.stderr}"
        assert finished.stdout.strip(), code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        headings = re.findall(
            r"^#+ (.*)", (page.parent / target if target else page).read_text("utf-8"), re.MULTILINE
        )
        slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in slugs, f"{target}#{anchor}"


def test_the_references_match_their_schemas():
    for path, text in generate.pages().items():
        assert path.read_text("utf-8") == text, "Run python docs/generate.py"
