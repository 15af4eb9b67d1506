"""What awkward inputs become in the results."""

import io

import numpy as np
import pandas as pd
import pytest

import distvote
from distvote.commands.output import write_table
from tests.readers.samples import DISTRICTS, small_job, with_tables

WARDS = dict(zip(DISTRICTS, ["=1+1", "<script>", "Unpolled", "No Black adults"], strict=True))
pytestmark = pytest.mark.xdist_group("awkward inputs")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    job = small_job()
    job["survey"]["path"] = job["survey"]["path"].query("cd != 'GA-10'")
    joint = job["population"]["joint"]
    joint.loc[joint.cd == "WY-01", "count"] = 130
    joint.loc[(joint.cd == "WY-01") & (joint.race == "Black"), "count"] = 0
    job = with_tables(job, lambda table, _: table.assign(district=table.cd.map(WARDS)))
    job |= {"geography": "custom", "sampling": {"chains": 1, "warmup": 20, "draws": 20}}
    return distvote.run(job, store=tmp_path_factory.mktemp("run") / "a.zarr", workers=1)


def test_an_empty_group_alone_has_no_share_and_no_weight(results):
    share, voters = (results["estimates"][name].load() for name in ("share", "voters"))
    empty = (share.district == "No Black adults") & (share.race == "Black")
    assert (share.isnull() == empty).all()
    assert ((voters == 0) == empty).all()


def test_a_district_with_no_respondents_is_estimated_and_flagged(results):
    assert results["constant_data"]["respondents"].sel(district="Unpolled").sum() == 0
    assert any("No respondent of 'Unpolled'" in note for note in results.attrs["notes"])
    estimates = results["estimates"].to_dataset().sel(district="Unpolled", calibration="one-way")
    overall = estimates.share.weighted(estimates.voters).mean("race")
    np.testing.assert_allclose(overall, 0.35, atol=1e-5)
    assert (estimates.share.std("draw") > 0).all()


def test_labels_stay_text_in_an_export(results, capsys):
    write_table(distvote.export(results), None)
    exported = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert set(exported.district) == {"'=1+1", "<script>", "Unpolled", "No Black adults"}
