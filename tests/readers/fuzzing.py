"""Seeded mutations of good input. Each target must return a sound result or raise InputError."""

import random
import re
from importlib.resources import files

import numpy as np
import pandas as pd

import distvote
from distvote.errors import InputError
from distvote.inference.formulas import design_matrix
from distvote.jobs.kind import KIND_NAMES
from distvote.jobs.loading import load_job, parse_override
from distvote.readers.candidates import Name, is_nobody, major_party
from distvote.readers.categories import DEFAULT_LABELS, LEFT_OUT, Variable
from distvote.readers.districts import parse_district
from distvote.readers.numbers import parse_number
from distvote.vote_by_race.methods.formula import parse_formula
from tests.readers.samples import elections_job, grid, precincts_job, small_job, with_tables
from tests.readers.test_mit import SENATE, D, R, race

PIECES = [
    *"()[]{}\"'`\\.,;:|+-*^~=%#<>&!?@$_ \t\n\r\x000123456789abeszZ",
    *"éİß²٣½–\u200b\ufeff\U0001f5f3",
    *["1e999", "-1", "00", "98", "0.5", "nan", "inf", "NA", "TOTAL", "true"],
    *["9" * 30, "9" * 5000, "(" * 300, "at large", "district", "TX", "race", "s(", "log("],
]
DISTRICTS = [
    "TX-28",
    "wy1",
    "5001500US5600",
    "Ohio's 3rd district",
    "09ZZ",
    "7a",
    "Belknap 01",
    "0",
]
LABELS = {
    "race": ["White, non-Hispanic", "Asian alone", "Two or more races"],
    "educ": ["Post-grad", "2-year", "Associate's degree"],
    "age": ["18 to 24 years", "65+", "Under 5", "40.5"],
    "sex": ["Woman", "m", "Non-binary"],
}
FORMULAS = ["race * educ + log(result)", "(1 + race | state / district) + race:educ + s(result)"]
VALUES = [
    *[0, -1, 1, 2, 2016, 10**30, 0.5, float("nan"), True, "", " ", [], [[]], {}, [1, 2], [{}]],
    *["race", "cd", "d", "count", "year", "custom", "state-lower", "adults", "hispanic", "state"],
    *[["race"], ["age", "sex"], {"race": "cd"}, {"race": ["a", "b"]}, {"a": 1}, [2014, 2020]],
]
_GEOGRAPHIES = ["custom", "state-lower", "state-upper"]
KEYS = {
    "vote-by-race": {
        "year": [1800, 2017],
        "geography": _GEOGRAPHIES,
        "survey.turnout": ["vv_turnout", "vote"],
        "survey.weight": ["vv_turnout", "age"],
        "survey.all_voters": [True],
        "survey.columns": [{"race": "sex"}, {"hispanic": "vv_turnout"}, {"district": "race"}],
        "survey.outcome.yes": ["r", ["R", "D"]],
        "population.overlap": ["hispanic"],
        "population.columns": [{"count": "cd"}, {"district": "race"}, {"age": "count"}],
        "population.formulas": [{"educ": "race + age"}, {"voted": "1"}, {"race": "educ"}],
        "population.tolerances": [{"educ": 0}, {"voted": 2}, {"sex": 0.1}],
        "results.yes": ["all", "vap"],
        "results.district": ["cd", "r"],
        "results.turnout.adults": ["all", "vap"],
        "cells.variables": [["race", "educ"], ["educ", "sex"], ["educ"]],
        "cells.labels": [{"age": ["18-44", "45+"]}, {"sex": ["Male", "Female", "Other"]}],
        "cells.recode": [{"race": {"Other": ""}}, {"race": {"Black": "White"}}],
        "districts.state": ["GA", "DC"],
        "districts.levels": [["race"], ["cd"]],
        "districts.groups": ["state", "region", {"all": ["GA", "WY"]}],
        "model.formula": ["(1 | district)", "(0 | district)", "(race | region / district) + sex"],
        "targets.0.by": [["race"], []],
        "targets.0.se": [0, "share"],
    },
    "logisticc": {
        "geography": _GEOGRAPHIES,
        "years": [[2014, 2018], [2020, 2020]],
        "variants": ["paper", ["normal", "beta"]],
        "elections.state": ["GA", "DC"],
        "elections.term": [1, 4, 6],
        "elections.redistricted": [False],
        "model.covariates": ["year", "district", "dem_share"],
        "model.priors": [{"lag": {"mean": 1, "sd": 1}}],
        "forecast.years": [2020, 2012, 2022],
        "presidents": [{2030: "D"}],
    },
    "ecological": {
        "geography": _GEOGRAPHIES,
        "precincts.groups": [{"all": "vap"}, {"other": "latino"}, {"a": ["d", "r"]}],
        "precincts.total": ["latino", "vap"],
        "precincts.district": ["precinct", "d"],
        "precincts.state": ["GA", "DC"],
        "precincts.id": ["precinct", ["district", "d"]],
        "contests.0.name": ["a/b", "=1+1"],
        "contests.0.choices": [{"none": "d"}, {"D": "vap"}],
        "model.shape": [0.1, 1000],
    },
}
"""Each kind's keys, with values of the right type, which get further than `VALUES` do."""
_CELLS = grid(race=DEFAULT_LABELS["race"], educ=DEFAULT_LABELS["educ"]).astype("category")


def mutate(rng, text):
    """A few insertions, replacements, deletions and repetitions."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 12])
        middle = rng.choice([rng.choice(PIECES), rng.choice(PIECES), "", text[start:end] * 2])
        text = text[:start] + middle + text[end:]
    return text


def district_labels(rng, folder):
    geography = rng.choice(["congress", "state-upper", "state-lower"])
    text = mutate(rng, rng.choice(DISTRICTS))
    label = parse_district(text, geography, rng.choice([None, "TX", "WY", "DC"]))
    pattern = r"[A-Z]{2}-([0-9]{2}|AL)" if geography == "congress" else r"[A-Z]{2}-.+"
    assert label is None or re.fullmatch(pattern, label)


def categories(rng, folder):
    text = mutate(rng, rng.choice(["1,234.5%", 'Lee, Ann "Al", Jr.', "Democratic-NPL", "Void"]))
    assert isinstance(parse_number(text, rng.choice(".,")), float | None)
    assert major_party(text) in (-1, 0, 1)
    assert is_nobody(text) in (True, False)
    assert re.fullmatch(r"\w*", Name.parse(text).surname)
    name, labels = rng.choice(list(DEFAULT_LABELS.items()))
    text = mutate(rng, rng.choice(LABELS[name]))
    assert Variable(name, labels).cell(text, rng.random() < 0.5) in (*labels, LEFT_OUT)


def formulas(rng, folder):
    formula = mutate(rng, rng.choice(FORMULAS))
    if "|" in formula:
        parsed = parse_formula(formula)
        formula = rng.choice([parsed.varying, parsed.fixed])
    assert np.isfinite(design_matrix(formula, _CELLS.assign(result=0.4)).to_numpy()).all()


def job_files(rng, folder):
    """Only loaded, so that no mutated path is opened."""
    text = (files("distvote.commands") / f"templates/{rng.choice(KIND_NAMES)}.toml").read_text()
    lines = [re.sub(r"^#(?=\S)|# .*", "", line) for line in text.splitlines()]
    chosen = rng.randrange(len(lines))
    lines[chosen] = mutate(rng, lines[chosen])
    (folder / "job.toml").write_text("\n".join(lines), "utf-8")
    overrides = [parse_override(mutate(rng, "sampling.draws=200"))] if rng.random() < 0.2 else []
    assert load_job(folder / "job.toml", dict(overrides)).spec.kind in KIND_NAMES


def _returns_job():
    races = [
        race(("Ann Lee", D, 60 + district), ("Bo Ray", R, year % 70), year=year, district=district)
        for year in range(2012, 2022, 2)
        for district in range(1, 7)
    ]
    return {"kind": "logisticc", "elections": {"path": pd.concat(races)}}


def _vote_job():
    shares = pd.DataFrame({"race": ["White", "Black"], "share": [0.55, 0.4]})
    return small_job() | {"targets": [{"path": shares, "se": 0.02}]}


_JOBS = [_vote_job(), _vote_job(), elections_job(), _returns_job(), precincts_job()]


def job_keys(rng, folder):
    job = rng.choice(_JOBS)
    keys = rng.sample(list(KEYS[job["kind"]].items()), rng.randint(1, 3))
    overrides = {key: rng.choice(VALUES if rng.random() < 0.2 else own) for key, own in keys}
    if "model.formula" in overrides and rng.random() < 0.5:
        overrides["model.formula"] = mutate(rng, FORMULAS[1])
    assert distvote.check(job, overrides=overrides)["digest"]


def tables(rng, folder):
    """One table of a job, with a cell, a column, its rows or its text changed."""

    def damage(table, name):
        if name != victim:
            return table
        table, column = table.astype(object), rng.randrange(table.shape[1])
        row, how = rng.randrange(len(table)), rng.randrange(5)
        if how == 0:
            table.iloc[row, column] = mutate(rng, str(table.iloc[row, column]))
        elif how == 1:
            table.iloc[:, column] = rng.choice([None, table.iloc[row, column], *PIECES[-22:]])
        elif how == 2:
            table = table.sample(rng.randint(0, len(table)), replace=True, random_state=row)
        text = table.to_csv(index=False)
        (folder / "table.csv").write_text(mutate(rng, text) if how > 2 else text, "utf-8")
        return folder / "table.csv"

    job, names = rng.choice(_JOBS), []
    with_tables(job, lambda _, name: names.append(name))
    victim = rng.choice(names)
    assert distvote.check(with_tables(job, damage))["digest"]


def senate_returns(rng, folder):
    (folder / "senate.csv").write_text(mutate(rng, SENATE), "utf-8")
    shares = distvote.read_mit_returns(folder / "senate.csv").dem_share.dropna()
    assert shares.between(0, 1, inclusive="neither").all()


CASES_PER_ROUND = {
    district_labels: 1500,
    categories: 1500,
    formulas: 200,
    job_files: 200,
    job_keys: 30,
    tables: 30,
    senate_returns: 15,
}


def run_round(target, number, folder):
    """How many of a round's cases gave a result. The rest gave input errors."""
    results = 0
    for case in range(CASES_PER_ROUND[target]):
        seed = f"{target.__name__} {number} {case}"
        try:
            target(random.Random(seed), folder)
            results += 1
        except InputError:
            pass
        except Exception as error:
            error.add_note(f"The seed is {seed!r}.")
            raise
    return results
