"""Design matrices from users' formulas, which can name columns and a few functions only."""

import re

import numpy as np
import pandas as pd
lazy import formulaic
lazy from formulaic.errors import FormulaicError

from distvote.errors import InputError

FUNCTIONS = {
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "logit": lambda share: np.log(share / (1 - share)),
}
MAX_LENGTH = 2_000
MAX_COLUMNS = 500
_MAX_PRODUCTS = 10  # Each `*` or `:` can double the number of terms.
_TOKEN = re.compile(r"\s*(?:(?P<name>[^\W\d]\w*)(?P<call>\s*\([^()]*\))?|[-+*:()]|[01](?![\w.]))")
_REMEDY = f"Join columns with + * : and -, and use only the functions {', '.join(FUNCTIONS)}."


def columns_in(formula: str) -> list[str]:
    """The columns that a right-hand side names. Anything that could run code is refused here."""
    formula = formula.strip()
    if len(formula) > MAX_LENGTH or formula.count("*") > _MAX_PRODUCTS:
        raise InputError(f"The formula {formula[:60]!r} is too long.", "Use fewer terms.")
    columns, position = [], 0
    while position < len(formula):
        token = _TOKEN.match(formula, position)
        if token is None or formula.startswith("**", token.end() - 1):
            raise InputError(
                f"Cannot read the formula {formula!r} at {formula[position:]!r}.", _REMEDY
            )
        if token["call"]:
            argument = token["call"].strip()[1:-1].strip()
            if token["name"] not in FUNCTIONS or not argument.isidentifier():
                raise InputError(f"The formula {formula!r} calls {token[0].strip()}.", _REMEDY)
            columns.append(argument)
        elif token["name"]:
            columns.append(token["name"])
        position = token.end()
    return list(dict.fromkeys(columns))


def design_matrix(formula: str, table: pd.DataFrame) -> pd.DataFrame:
    """The columns of a right-hand side, in its order, with each first category as the base.

    >>> cells = pd.DataFrame({"sex": pd.Categorical(["F", "M"]), "age": [20.0, 30.0]})
    >>> list(design_matrix("sex + log(age)", cells))
    ['Intercept', 'sex[M]', 'log(age)']
    """
    columns = columns_in(formula)
    if unknown := [column for column in columns if column not in table]:
        raise InputError(
            f"The formula {formula!r} names {unknown[0]!r}, which is not available.",
            f"Use {', '.join(map(str, table.columns))}.",
        )
    try:
        with np.errstate(all="ignore"):
            matrix = formulaic.Formula(formula, _ordering="none").get_model_matrix(
                table[columns], context=FUNCTIONS, na_action="ignore"
            )
    except (FormulaicError, SyntaxError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read the formula {formula!r}: {reason}", _REMEDY) from error
    names = [str(name).replace("[T.", "[") for name in matrix.columns]
    design = pd.DataFrame(np.asarray(matrix, float), index=table.index, columns=names)
    if len(names) > MAX_COLUMNS:
        raise InputError(
            f"The formula {formula!r} makes {len(names)} columns; the limit is {MAX_COLUMNS}.",
            "Use fewer interactions.",
        )
    if not np.isfinite(design).all(axis=None):
        raise InputError(
            f"The term {np.isfinite(design).all().idxmin()} of {formula!r} is not always finite.",
            "Check its column for blanks, and for values outside the function's domain.",
        )
    return design
