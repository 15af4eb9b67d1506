"""The vote model's formula: one varying part, fixed terms and at most one spline."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from distvote.errors import InputError
from distvote.inference.formulas import MAX_LENGTH, columns_in

_VARYING = re.compile(r"\((?P<terms>[^|]*)\|(?P<levels>[\w\s/]*)\)")
_SPLINE = re.compile(r"s\(\s*(\w+)\s*\)")
_EXAMPLE = "Write it like (1 + race + educ | state / district) + race + pct_white + s(result)."


@dataclass(frozen=True)
class VoteFormula:
    varying: str
    levels: tuple[str, ...]
    """Top first, and ending in `district`."""
    fixed: str
    spline: str | None


def identifier(label: str) -> str:
    """A race as formulas name it: `black` is its indicator and `pct_black` its share of adults."""
    return re.sub(r"^(?=\d)|\W+", "_", label.lower())


def default_formula(
    cells: Mapping[str, Sequence[str]], levels: Sequence[str], covariates: Sequence[str]
) -> str:
    """The paper's formula, on whichever of its variables there are, plus any others.

    >>> default_formula({"race": ["White", "Black"], "sex": ["F", "M"]}, ["district"], ["result"])
    '(1 + race + sex | district) + race + s(result)'
    """
    paired = ["race", "educ"] if {"race", "educ"} <= set(cells) else []
    varying = ["1", " * ".join(paired), *(name for name in cells if name not in paired)]
    terms = [f"({' + '.join(filter(None, varying))} | {' / '.join(levels)})"]
    races = [identifier(label) for label in cells.get("race", [])]
    shares = [f"pct_{race}" for race in races]
    if races:
        terms.append("race")
    if races and set(shares) <= set(covariates):
        terms += [shares[0], *(f"{race}:pct_{race}" for race in races[1:])]
    terms += [name for name in covariates if name not in ("result", *shares)]
    if "result" in covariates:
        terms.append("s(result)")
    return " + ".join(terms)


def parse_formula(formula: str) -> VoteFormula:
    if len(formula) > MAX_LENGTH:
        raise InputError(f"The formula {formula[:60]!r} is too long.", "Use fewer terms.")
    if "~" in formula:
        raise InputError(f"The formula {formula!r} has a left-hand side.", _EXAMPLE)
    varying, splines, fixed = [], [], ["1"]
    for term in _top_level_terms(formula):
        if found := _VARYING.fullmatch(term):
            varying.append(found)
        elif found := _SPLINE.fullmatch(term):
            splines.append(found[1])
        else:
            fixed.append(term)
    if len(varying) != 1 or len(splines) > 1:
        raise InputError(
            f"The formula {formula!r} needs one (terms | levels) part and at most one s().",
            _EXAMPLE,
        )
    levels = tuple(level.strip() for level in varying[0]["levels"].split("/"))
    if levels[-1] != "district" or len(set(levels)) < len(levels):
        raise InputError(
            f"The levels of {formula!r} must differ, largest first, and end in district.", _EXAMPLE
        )
    parsed = VoteFormula(varying[0]["terms"], levels, " + ".join(fixed), next(iter(splines), None))
    for part in (parsed.varying, parsed.fixed):
        columns_in(part)
    return parsed


def _top_level_terms(formula: str) -> list[str]:
    terms, depth = [""], 0
    for character in formula:
        depth += {"(": 1, ")": -1}.get(character, 0)
        if character == "+" and depth == 0:
            terms.append("")
        else:
            terms[-1] += character
    return [term.strip() for term in terms]
