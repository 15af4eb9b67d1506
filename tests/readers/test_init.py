"""The job files of `distvote init` run on files with the names and columns that they give."""

import re

import numpy as np
import pandas as pd
import pytest

import distvote
from distvote.commands.init import write_job
from distvote.errors import InputError
from distvote.jobs.kind import KIND_NAMES
from distvote.readers.categories import LABELS_WITH_ASIAN
from tests.helpers import command
from tests.readers.samples import DISTRICTS, elections_job, grid, precincts_job, small_job


def tables():
    job = small_job()
    survey = job["survey"]["path"].rename(columns={"vv_turnout": "vv_turnout_gvm"})
    survey["voted_pres_party"] = survey.vote.map({"R": "Republican", "D": "Democratic"})
    survey.loc[::7, "race"] = "Asian"
    joint = job["population"]["joint"]
    joint = pd.concat([joint, joint[joint.race == "Other"].assign(race="Asian")]).assign(count=80)
    votes = {"r": "rep_votes", "d": "dem_votes", "all": "total_votes"}
    precincts = precincts_job()["precincts"]["path"].assign(county="Bibb", vap_black=0)
    groups = {"latino": "vap_hisp", "non_latino": "vap_white", "district": "cd"}
    return {
        "survey": survey,
        "acs5_2020_race": joint,
        "acs5_2020_education": job["population"]["margins"][0],
        "acs5_2020_citizens": grid(cd=DISTRICTS, race=LABELS_WITH_ASIAN).assign(count=700),
        "results": job["results"]["path"].rename(columns=votes),
        "national_by_race": pd.DataFrame({"race": ["White"], "share": [0.55]}),
        "house_seats": elections_job()["elections"]["path"].assign(spending_gap=np.arange(60) % 7),
        "precincts": precincts.rename(columns=votes | groups),
    }


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_a_template_is_valid_with_and_without_its_options(kind, tmp_path):
    for name, table in tables().items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    job = tmp_path / "job.toml"
    write_job(kind, job)
    plain = distvote.check(job)
    job.write_text(re.sub(r"(?m)^#(?=\S)", "", job.read_text()))
    with_options = distvote.check(job)
    assert plain["kind"] == with_options["kind"] == kind
    assert plain["digest"] != with_options["digest"]


def test_the_command_never_overwrites(tmp_path):
    assert command("init", "ecological", cwd=tmp_path).stdout == "ecological.toml\n"
    (tmp_path / "ecological.toml").write_text("edited")
    assert command("init", "ecological", cwd=tmp_path).returncode == 2
    assert (tmp_path / "ecological.toml").read_text() == "edited"
    with pytest.raises(InputError, match="vote-by-race, logisticc, ecological"):
        write_job("../other", tmp_path / "job.toml")
