"""What the reports say, against the draws themselves, and the stores that they refuse."""

import json
import shutil

import numpy as np
import pytest

import distvote
from distvote.reports import closing
from tests.helpers import command, shared
from tests.report.pages import FORMULA, FROZEN, MARKUP, MATH, NAMES, ODD_NAMES, Parsed

pytestmark = pytest.mark.xdist_group("reports")


def shown(text):
    """The mean and interval in a cell such as `63% (61 to 65)`."""
    words = text.translate(str.maketrans("−%()†", "-    ")).replace(" to ", " ").split()
    return [float(word) for word in words]


def expected(draws, scale=100):
    values = scale * np.asarray(draws, float)
    return [values.mean(), *np.quantile(values, [0.1, 0.9])]


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(FROZEN["ecological"], tmp_path / "copy.zarr")


def edit_root(store, **attributes):
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"] |= attributes
    (store / "zarr.json").write_text(json.dumps(root))


@pytest.mark.parametrize("name", NAMES + ODD_NAMES)
def test_a_report_warns_first_and_ends_with_its_sources(pages, name):
    page = Parsed(pages[name])
    assert "not converged" in page.texts["p"][0]
    assert page.texts["h2"][-3:] == ["Convergence", "Inputs", "Methods"]
    words = " ".join(text for tag in ("h1", "p", "td", "text") for text in page.texts[tag]).split()
    assert not {"nan", "nan%", "inf", "None%"} & set(words)
    assert pages[name].stat().st_size < 500_000


@pytest.mark.parametrize("name", ODD_NAMES)
def test_labels_stay_text(pages, name):
    page = Parsed(pages[name])
    assert {MARKUP, FORMULA, MATH} <= set(page.texts["td"])
    tags = [tag for tag, _ in page.tags]
    assert "img" not in tags
    assert tags.count("script") == 1
    assert not any(key.startswith("on") for _, attributes in page.tags for key in attributes)


def test_vote_by_race_gives_the_draws_own_numbers(pages):
    page, estimates = (
        Parsed(pages["vote-by-race"]),
        distvote.open(FROZEN["vote-by-race"])["estimates"],
    )
    share = estimates["share"].sel(calibration="two-way").compute()
    voters = estimates["voters"].compute()
    for race, overall in (
        share.weighted(voters).mean(["chain", "draw", "district"]).to_series().items()
    ):
        assert f"{overall:.0%} of {race} voters" in page.texts["h1"][0]
    for district in share["district"].values:
        own, weight = share.sel(district=district), voters.sel(district=district)
        cell = page.cell("By district", district, "Black")
        assert shown(cell) == pytest.approx(expected(own.sel(race="Black")), abs=0.5)
        others = own.drop_sel(race="White").weighted(weight.drop_sel(race="White")).mean("race")
        cell = page.cell("By district", district, "White minus non-White")
        assert shown(cell) == pytest.approx(expected(own.sel(race="White") - others), abs=0.5)
    assert {"Calibration", "Race or place?", "Prior predictive check"} < set(page.texts["h2"])


def test_a_job_with_nothing_known_says_so(pages):
    page = Parsed(pages["odd vote-by-race"])
    assert any("no known result" in text for text in page.texts["p"])
    assert "Calibration" not in page.texts["h2"]
    assert len(page.tables["By county"]) == 3


def test_logisticc_leads_with_the_year_ahead(pages):
    page, results = Parsed(pages["logisticc"]), distvote.open(FROZEN["logisticc"])
    forecast = results["forecast"].to_dataset().sel(variant="default").compute()
    assert "2022" in page.texts["h1"][0]
    for year in forecast["year"].values:
        cell = page.cell("The chamber by year", str(year), "Median seat")
        assert shown(cell) == pytest.approx(
            expected(forecast["median_seat"].sel(year=year)), abs=0.05
        )
    lower, upper = forecast["median_seat"].quantile([0.025, 0.975], ["chain", "draw"])
    result = results["observed"]["median_seat"].compute()
    held = f"median seat in {int(((lower <= result) & (result <= upper)).sum())} of 4 elections"
    assert any(held in text for text in page.texts["p"])


def test_ecological_puts_intervals_beside_their_bounds(pages):
    page, results = Parsed(pages["ecological"]), distvote.open(FROZEN["ecological"])
    draws, bounds = (
        results["estimates"]["share_of_voters"].compute(),
        results["bounds"].to_dataset().compute(),
    )
    for district, contest, group, choice, estimate, ends, *_ in page.tables["Each estimator"][1:]:
        at = {"district": district, "contest": contest, "group": group, "choice": choice}
        assert shown(estimate) == pytest.approx(expected(draws.sel(at)), abs=0.5)
        limits = [100 * bounds[f"{end}_of_voters"].sel(at).item() for end in ("lower", "upper")]
        assert shown(ends) == pytest.approx(limits, abs=0.5)


def test_a_lone_choice_is_a_share_of_all_people(pages, odd_stores):
    page = Parsed(pages["odd ecological"])
    draws = distvote.open(odd_stores["ecological"])["estimates"]["share"].compute()
    rows = [row for row in page.tables["Each estimator"] if row[1] == "Turnout"]
    assert len(rows) == 9
    for district, contest, group, choice, estimate, *_ in rows:
        own = draws.sel(district=district, contest=contest, group=group, choice=choice)
        assert shown(estimate) == pytest.approx(expected(own), abs=0.5)
    assert not any("Turnout" in row for row in page.tables["By district"])


def test_a_converged_store_has_no_warning():
    fits = {"fit": {"rhat": 1.009, "ess": 400}}
    assert closing.convergence_warnings({"": {"convergence": fits}}) == []
    [first, _] = closing.convergence_warnings({"": {"convergence": fits | {"bad": {"ess": 399}}}})
    assert first.startswith("1 of 2 fits have not converged")


def test_the_command_writes_the_same_page_with_no_folder_in_it(store, tmp_path):
    record = distvote.open(store).attrs
    source = "/home/ada/private/precincts.csv"
    record["job"]["precincts"]["path"] = source
    inputs = {key: rows | {"source": source} for key, rows in record["inputs"].items()}
    edit_root(store, job=record["job"], inputs=inputs, notes=[f"Read {source}."])
    done = command("report", store, "--interval", 0.95, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "copy.html\n")
    assert "NOT converged" in done.stderr
    page = (tmp_path / "copy.html").read_text("utf-8")
    assert "Read precincts.csv." in page
    assert "private" not in page
    assert "brackets hold 95% intervals" in page
    assert page == distvote.report(store, tmp_path / "again.html", interval=0.95).read_text("utf-8")


def test_compare_writes_a_report_and_still_prints(tmp_path):
    store, page = FROZEN["vote-by-race"], tmp_path / "page.html"
    done = command(
        "compare",
        store,
        store,
        "--calibration",
        "two-way",
        "--calibration",
        "none",
        "--report",
        page,
    )
    assert "A minus B, by group" in done.stdout
    means = distvote.open(store)["estimates"]["share"].sel(race="White").mean(["chain", "draw"])
    difference = 100 * float((means[-1] - means[0]).mean())
    cell = Parsed(page).cell("Agreement", "White", "Mean difference")
    assert shown(cell) == pytest.approx([difference], abs=0.05)
    assert str(store.parent) not in page.read_text("utf-8")


def chunk(store, variable):
    return next(path for path in (store / variable / "c").rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda store: edit_root(store, complete=False), "no finished results"),
        (lambda store: shutil.rmtree(store / "bounds"), "lacks its group 'bounds'"),
        (lambda store: chunk(store, "estimates/share").unlink(), "estimates/share are missing"),
        (lambda store: chunk(store, "bounds/lower").write_bytes(b"cut"), "bounds/lower cannot be"),
        (lambda store: chunk(store, "goodman/group").write_bytes(b""), "goodman/group cannot be"),
        (lambda store: (store / "zarr.json").write_text("{"), "is not a distvote store"),
    ],
)
def test_a_damaged_store_is_refused_by_name(store, tmp_path, harm, words):
    harm(store)
    with pytest.raises(distvote.InputError, match=words):
        distvote.report(store, tmp_path / "page.html")
    assert not (tmp_path / "page.html").exists()


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("job.toml", {}, "ends in .html"),
        ("page.html", {"interval": 95}, "interval is 95"),
        ("page.html", {"geojson": "nowhere.json"}, "Cannot read nowhere.json"),
        ("page.html", {"geojson_key": "cd"}, "no GeoJSON file"),
        ("no/folder.html", {}, "Cannot write"),
    ],
)
def test_bad_options_are_refused(tmp_path, name, options, words):
    with pytest.raises(distvote.InputError, match=words):
        distvote.report(FROZEN["ecological"], tmp_path / name, **options)


def test_a_users_map_replaces_the_tiles_and_keeps_its_credit(tmp_path):
    outlines = shared("data/maps/hexmap_2015.geojson")
    page = Parsed(distvote.report(FROZEN["ecological"], tmp_path / "page.html", geojson=outlines))
    assert any("Daniel Donner" in text for text in page.texts["p"])
    districts = distvote.open(FROZEN["ecological"])["estimates"]["district"].values
    assert {tip.partition(":")[0] for tip in page.texts["title"][1:]} == set(districts)
