"""How every report ends: convergence, inputs and methods, from the stores' own records."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from distvote.inference.convergence import MAX_RHAT, MIN_ESS, worst
from distvote.reports.page import Section, Table
from distvote.reports.wording import joined, numbers
from distvote.runner.status import stored_convergence

Record = Mapping[Any, Any]
"""A store's root attributes."""
_FILE_KEYS = re.compile(r"\b(path|joint|margins|citizens|covariates)(\[\d+\])*$")

METHODS = {
    "vote-by-race": [
        "A hierarchical logistic regression of the survey's answers gives a share for each "
        "demographic cell in each district. Cells are weighted by a synthetic population, built "
        "from the Census tables and the survey. One-way calibration then shifts each district to "
        "its known result, and two-way calibration shifts groups to their targets as well. "
        "Intervals carry the uncertainty of the regression and of any targets' standard errors, "
        "and none from the population or from bias in the survey that calibration does not remove.",
        "The method is that of Kuriwaki, Ansolabehere, Dagonel and Yamauchi, “The Geography of "
        "Racially Polarized Voting: Calibrating Surveys at the District Level”, American Political "
        "Science Review. The formula for κ and uncertain targets are distvote's own.",
    ],
    "logisticc": [
        "LogisTiCC regresses the logit of each seat's Democratic two-party share on its previous "
        "share, incumbency and other covariates. It has heavy-tailed errors, national swings, "
        "district effects and coefficients that move between years, and treats uncontested seats "
        "as censored. Variants switch these parts on and off. A held-out forecast is fitted to the "
        "other years of its decade, later ones included. A forecast ahead sees only the past.",
        "The model is that of Ebanks, Katz and King, “How American Politics Insures Electoral "
        "Accountability in Congress”. The variant named default, and the definitions of bias, "
        "concentration and incumbency advantage, are distvote's own.",
    ],
    "ecological": [
        "The estimates are from the R × C multinomial-Dirichlet model of Rosen, Jiang, King and "
        "Tanner (2001), fitted to each district by itself. It assumes that a group votes alike "
        "whatever the make-up of its precinct. Where that fails, the truth can lie well outside an "
        "interval. The bounds, after Duncan and Davis, assume nothing: they are the least and the "
        "most that the precincts' totals allow.",
        "Goodman's regression fits a line to the precincts, and can leave the range from 0 to "
        "100%. The homogeneous estimate pools the precincts that are nearly all one group.",
    ],
}


def convergence_warnings(records: Mapping[str, Record]) -> list[str]:
    fits = [fit for record in records.values() for fit in stored_convergence(record).values()]
    if not (failing := [fit for fit in fits if not fit.converged]):
        return []
    bad = worst(failing)
    which = "The fit has" if len(fits) == 1 else f"{len(failing)} of {len(fits)} fits have"
    return [
        f"{which} not converged. Do not rely on these numbers or their intervals.",
        f"The largest R-hat is {bad.rhat:.3f}, and the smallest effective sample {int(bad.ess):,}. "
        "Run the job again with more draws, or with sampling.draws left out.",
    ]


def closing_sections(records: Mapping[str, Record], methods: Sequence[str] = ()) -> list[Section]:
    """For stores by their names. A lone store's name can be blank."""
    kinds = dict.fromkeys(record["kind"] for record in records.values())
    notes = [
        f"{name}: " * bool(name) + without_folders(note, record)
        for name, record in records.items()
        for note in record["notes"]
    ]
    return [
        _convergence(records),
        Section("Inputs", notes, tables=[_inputs(n, record) for n, record in records.items()]),
        Section(
            "Methods",
            [*methods, *(paragraph for kind in kinds for paragraph in METHODS[kind])],
            tables=[_settings(name, record) for name, record in records.items()],
        ),
    ]


def without_folders(text: str, record: Record) -> str:
    """A report is passed around, so it names files and not where their owner keeps them."""
    for source in sorted({rows["source"] for rows in record["inputs"].values()}, key=len)[::-1]:
        text = text.replace(source, file_name(source))
    return text


def file_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def _titled(title: str, name: str) -> str:
    return f"{title} of {name}" if name else title


def _convergence(records: Mapping[str, Record]) -> Section:
    rows = pd.DataFrame(
        {"fit": f"{name}: " * bool(name) + fit_name, **vars(fit), "converged": fit.converged}
        for name, record in records.items()
        for fit_name, fit in stored_convergence(record).items()
    ).sort_values("converged", kind="stable")
    good = rows["converged"].sum()
    lone = f"The fit has {'' if good else 'not '}converged"
    text = (
        f"{lone if len(rows) == 1 else f'{good:,} of {len(rows):,} fits have converged'}. That "
        f"takes an R-hat below {MAX_RHAT}, which shows that independent chains agree, and an "
        f"effective sample of {MIN_ESS} draws or more, for every quantity that is checked."
    )
    table = Table(
        "Fits",
        {"Fit": rows["fit"], "Converged": rows["converged"].map({True: "Yes", False: "No"})},
        {
            "Largest R-hat": numbers(rows["rhat"], 4),
            "Smallest effective sample": numbers(rows["ess"] // 1),
        },
    )
    return Section("Convergence", [text], tables=[table])


def _inputs(name: str, record: Record) -> Table:
    inputs = record["inputs"].values()
    changes = [
        [f"{count:,} left out: {why}" for why, count in rows["left_out"].items()]
        + [f"{count:,} adjusted: {why}" for why, count in rows["adjusted"].items()]
        for rows in inputs
    ]
    return Table(
        _titled("Files", name),
        {
            "Input": record["inputs"],
            "File": [file_name(rows["source"]) for rows in inputs],
            "Changes": ["; ".join(own) or "None" for own in changes],
        },
        {f"Rows {key}": numbers(rows[key] for rows in inputs) for key in ("read", "used")},
    )


def _settings(name: str, record: Record) -> Table:
    settings = dict(_flattened(record["job"]))
    versions = joined([f"{library} {number}" for library, number in record["versions"].items()])
    return Table(
        _titled("Settings", name),
        {"Key": settings, "Value": settings.values()},
        note=f"Run with {versions}.",
    )


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(item, f"{key}.{name}".removeprefix("."))
    elif isinstance(value, list) and (
        _FILE_KEYS.search(key) or any(isinstance(v, dict) for v in value)
    ):
        for index, item in enumerate(value):
            yield from _flattened(item, f"{key}[{index}]")
    elif value not in (None, []):
        is_file = isinstance(value, str) and _FILE_KEYS.search(key)
        yield key, json.dumps(file_name(value) if is_file else value, ensure_ascii=False)
