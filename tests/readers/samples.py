"""Small files for the readers' tests, in every format."""

import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import rdata

from distvote.readers.categories import DEFAULT_LABELS
from distvote.vote_by_race.job.inputs import read_inputs
from distvote.vote_by_race.job.spec import VoteByRaceSpec

FORMATS = [
    "csv",
    "tsv",
    "csv.gz",
    "csv.xz",
    "zip",
    "parquet",
    "feather",
    "dta",
    "sav",
    "rds",
    "xlsx",
]
DISTRICTS = ["GA-01", "GA-02", "GA-10", "WY-01"]
YES_SHARES = [0.2, 0.8, 0.35, 0.7]


def save(frame, folder, extension, name="table"):
    """Write a DataFrame. Stata and SPSS files hold text as numbers with value labels."""
    path = folder / f"{name}.{extension}"
    frame = frame.reset_index(drop=True)
    if extension in ("dta", "sav"):
        labels = {}
        for column in frame.select_dtypes(exclude="number"):
            codes, values = pd.factorize(frame[column])
            frame[column] = np.where(codes < 0, np.nan, codes + 1)
            labels[column] = dict(enumerate(values, start=1))
        getattr(pyreadstat, f"write_{extension}")(frame, str(path), variable_value_labels=labels)
    elif extension == "rds":
        text = frame.select_dtypes(exclude="number").columns
        rdata.write_rds(path, frame.astype(dict.fromkeys(text, "category")))
    elif extension == "xlsx":
        frame.to_excel(path, index=False, engine="openpyxl")
    elif extension in ("parquet", "feather"):
        getattr(frame, f"to_{extension}")(path)
    elif extension == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("table.csv", frame.to_csv(index=False))
    else:
        frame.to_csv(path, index=False, sep="\t" if extension == "tsv" else ",")
    return path


def grid(**labels):
    return pd.MultiIndex.from_product(labels.values(), names=labels).to_frame(index=False)


def small_job(respondents=400):
    """A vote-by-race job on DataFrames. Each district has 4,000 adults, 100 in each joint cell."""
    rng = np.random.default_rng(6)
    race, educ, age, sex = DEFAULT_LABELS.values()
    district = np.arange(respondents) % len(DISTRICTS)
    survey = pd.DataFrame(
        {"cd": np.take(DISTRICTS, district)}
        | {name: rng.choice(labels, respondents) for name, labels in DEFAULT_LABELS.items()}
        | {"vote": np.where(rng.random(respondents) < np.take(YES_SHARES, district), "R", "D")}
        | {"vv_turnout": (rng.random(respondents) < 0.8).astype(int)}
    )
    yes = (2000 * np.array(YES_SHARES)).round()
    results = pd.DataFrame({"cd": DISTRICTS, "r": yes, "d": 2000 - yes, "all": 2100, "vap": 4000})
    return {
        "kind": "vote-by-race",
        "year": 2016,
        "survey": {"path": survey, "outcome": {"column": "vote", "yes": ["R"], "no": ["D"]}},
        "population": {
            "joint": grid(cd=DISTRICTS, race=race, age=age, sex=sex).assign(count=100),
            "margins": [grid(cd=DISTRICTS, educ=educ).assign(count=1000)],
        },
        "results": {
            "path": results,
            "yes": "r",
            "no": "d",
            "turnout": {"votes": "all", "adults": "vap"},
        },
    }


def elections_job():
    """A logisticc job on a DataFrame: twelve seats, from 2012 to 2020."""
    table = grid(year=range(2012, 2022, 2), district=[f"GA-{n:02}" for n in range(1, 13)])
    share = np.random.default_rng(6).uniform(0.3, 0.7, len(table)).round(3)
    table = table.assign(dem_share=share, incumbent=np.resize(["D", "R", "open", "R", "D"], 60))
    return {"kind": "logisticc", "elections": {"path": table}}


def precincts_job():
    """An ecological job on a DataFrame: twelve precincts in two districts."""
    rng = np.random.default_rng(6)
    table = pd.DataFrame({"precinct": [f"P{n}" for n in range(12)], "district": DISTRICTS[:2] * 6})
    table[["latino", "non_latino"]] = rng.integers(600, 2000, (12, 2))
    table[["d", "r"]] = rng.integers(100, 500, (12, 2))
    precincts = {"path": table.assign(vap=table.latino + table.non_latino), "total": "vap"}
    groups = {"latino": "latino", "non_latino": "non_latino"}
    return {
        "kind": "ecological",
        "precincts": precincts | {"groups": groups, "district": "district"},
        "contests": [{"name": "Mayor", "choices": {"D": "d", "R": "r"}}],
    }


def read(job):
    return read_inputs(VoteByRaceSpec.model_validate(job))


def with_tables(job, change):
    """The job with `change(table, name)` in place of each of its DataFrames."""

    def walk(value, name):
        if isinstance(value, pd.DataFrame):
            return change(value, name)
        if isinstance(value, dict):
            return {key: walk(inner, f"{name}_{key}") for key, inner in value.items()}
        if isinstance(value, list):
            return [walk(inner, f"{name}_{position}") for position, inner in enumerate(value)]
        return value

    return walk(job, "job")
