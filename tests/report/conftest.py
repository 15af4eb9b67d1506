"""Stores with awkward labels and shapes, their reports, and a browser."""

import os
import shutil

import pandas as pd
import pytest

import distvote
from distvote.ecological import simulate_precincts
from distvote.ecological.methods.simulate import CONTESTS, GROUPS
from distvote.logisticc import simulate_elections
from distvote.vote_by_race import simulate_electorate
from tests.helpers import unavailable
from tests.report.pages import FORMULA, FROZEN, MARKUP, MATH

QUICK = {"chains": 2, "warmup": 20, "draws": 10}


def renamed(districts: pd.Series) -> pd.Series:
    names = dict(zip(districts.unique(), [MARKUP, FORMULA, MATH], strict=False))
    return districts.map(lambda label: names.get(label, f"Ward {label}"))


def vote_by_race():
    """No race, results or targets, in custom districts within custom areas."""
    voters = simulate_electorate(2, states=2, districts=14, respondents=900)
    survey, people = voters.survey, voters.population
    names = dict(zip(people["cd"], renamed(people["cd"]), strict=True))
    kinds = dict(zip(sorted(people["sex"].unique()), [MARKUP, FORMULA], strict=True))
    people = people.groupby(["cd", "sex"], observed=True)["count"].sum().reset_index()
    people["county"] = people["cd"].str[:2].map({people["cd"][0][:2]: MARKUP}).fillna(MATH)

    def relabelled(table):
        labels = {"district": table["cd"].map(names), "kind": table["sex"].map(kinds)}
        return table.assign(**labels).drop(columns=["cd", "sex"])

    return {
        "kind": "vote-by-race",
        "geography": "custom",
        "districts": {"levels": ["county"]},
        "cells": {"variables": ["kind"], "labels": {"kind": [MARKUP, FORMULA]}},
        "survey": {
            "path": relabelled(survey).replace({"vote": {"Republican": MARKUP}}),
            "outcome": {"column": "vote", "yes": MARKUP, "no": "Democrat"},
        },
        "population": {"joint": relabelled(people)},
    }


def logisticc():
    """Custom districts, and a forecast ahead with no result to score and no decade to fit."""
    table = simulate_elections(20, range(2006, 2017, 2), without_votes=[2016]).table
    labels = renamed(table["state"] + table["district"].astype(str))
    return {
        "kind": "logisticc",
        "geography": "custom",
        "elections": {"path": table.assign(district=labels).drop(columns="state")},
        "years": [2014, 2016],
        "forecast": {"years": [2016]},
    }


def ecological():
    table = simulate_precincts(2, districts=3, precincts=12).table
    choices = next(iter(CONTESTS.values())).values()
    return {
        "kind": "ecological",
        "geography": "custom",
        "precincts": {
            "path": table.assign(cd=renamed(table["cd"])),
            "district": "cd",
            "total": "vap",
            "groups": dict(zip([MARKUP, FORMULA], GROUPS.values(), strict=False)),
        },
        "contests": [
            {"name": MARKUP, "choices": dict(zip([MARKUP, MATH], choices, strict=False))},
            {"name": "Turnout", "choices": {"Voted": list(choices)}},
        ],
    }


@pytest.fixture(scope="session")
def odd_stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    stores = {}
    for job in (vote_by_race(), logisticc(), ecological()):
        stores[job["kind"]] = store = folder / f"{job['kind']}.zarr"
        distvote.run(job | {"sampling": QUICK}, store=store, workers=1, progress=False)
    return stores


@pytest.fixture(scope="session")
def pages(odd_stores, tmp_path_factory):
    """The report of each frozen and each odd store, and of a comparison of each sort."""
    folder = tmp_path_factory.mktemp("pages")
    survey, precincts = FROZEN["vote-by-race"], odd_stores["ecological"]
    known = distvote.export(precincts).query("quantity == 'share_of_voters' and choice != 'Voted'")
    subjects = {
        **FROZEN,
        "compare": distvote.compare(survey, survey, calibration=("two-way", "none")),
        **{f"odd {kind}": store for kind, store in odd_stores.items()},
        "odd compare": distvote.compare(
            precincts, known[["district", "group", "choice", "mean"]], contest=MARKUP, choice=MARKUP
        ),
    }
    return {name: distvote.report(of, folder / f"{name}.html") for name, of in subjects.items()}


@pytest.fixture(scope="session")
def browser():
    from selenium import webdriver

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    if not (chromium and driver):
        unavailable("Chromium and its driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync", "dev-shm-usage"]
    for argument in ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet)]:
        options.add_argument(argument)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield running
