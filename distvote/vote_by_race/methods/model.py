"""The vote model of one survey question: its counts, designs, levels and priors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

from distvote.errors import InputError
from distvote.inference.formulas import columns_in, design_matrix
from distvote.vote_by_race.kernels.spline import spline_columns
from distvote.vote_by_race.methods.formula import default_formula, identifier, parse_formula

MAX_TERMS = 100
_DECIMALS = 10  # Rounding error must not change a fit's fingerprint from one machine to the next.


@dataclass(frozen=True)
class VoteModel:
    """A cell's logit is its row of `cell_design` times its district's coefficients."""

    formula: str
    respondents: xr.DataArray
    """By district and cell."""
    yes: xr.DataArray
    cell_design: xr.DataArray
    """By cell and `predictor`. The first `terms` predictors vary at every level."""
    terms: int
    covariates: xr.DataArray
    """By district and fixed `effect`. Each effect adds to one `predictor` of the district."""
    spline_size: int
    """How many of the last effects share the spline's scale."""
    areas: pd.DataFrame
    """Each district's area at each level above it, top first."""
    coefficient_sd: float
    scale_sd: float


def vote_model(
    survey: pd.DataFrame,
    districts: pd.DataFrame,
    cells: Mapping[str, Sequence[str]],
    *,
    outcome: str = "outcome",
    formula: str | None = None,
    levels: Sequence[str] | None = None,
    coefficient_sd: float = 1.0,
    scale_sd: float = 1.0,
) -> VoteModel:
    """Set up the model of every respondent in `survey` whose `outcome` is 1 or 0.

    `districts` is indexed by district, with text columns for the levels above it and numeric
    covariates such as `result` and `pct_white`. `cells` has each cell variable's labels. The
    default formula is the paper's, on the `levels` given or else on division, state and district.

    >>> survey = pd.DataFrame({"district": list("AAB"), "sex": list("FMF"), "outcome": [1, 0, 0]})
    >>> model = vote_model(survey, pd.DataFrame(index=["A", "B"]), {"sex": ["F", "M"]})
    >>> model.formula
    '(1 + sex | district)'
    """
    if levels is None:
        levels = [*(level for level in ("division", "state") if level in districts), "district"]
    formula = formula or default_formula(cells, levels, list(districts.select_dtypes("number")))
    parts = parse_formula(formula)
    labels = {"district": list(districts.index), **{name: list(cells[name]) for name in cells}}
    cell_table = _cell_table(cells)
    varying = design_matrix(parts.varying, cell_table)
    if varying.columns[:1].tolist() != ["Intercept"] or varying.shape[1] > MAX_TERMS:
        raise InputError(
            f"The varying part of {formula!r} has {varying.shape[1]} terms.",
            f"Give it an intercept, written first, and at most {MAX_TERMS} terms.",
        )
    design, covariates, predictors = _fixed_effects(parts.fixed, cell_table, districts, varying)
    spline_size = 0
    if parts.spline is not None:
        values = design_matrix(f"0 + {parts.spline}", districts.select_dtypes("number"))
        line, curves = spline_columns(values.to_numpy().ravel())
        spline_size = curves.shape[1]
        for index, column in enumerate(np.hstack([line, curves]).T):
            covariates[f"s({parts.spline})[{index or 'line'}]"] = column
            predictors.append("Intercept")
    respondents, yes = count_answers(survey, labels, outcome)
    cell_labels = {name: labels[name] for name in cells}
    return VoteModel(
        formula=formula,
        respondents=respondents,
        yes=yes,
        cell_design=xr.DataArray(
            design.to_numpy().reshape(*respondents.shape[1:], -1),
            {**cell_labels, "predictor": list(design)},
        ),
        terms=varying.shape[1],
        covariates=xr.DataArray(
            covariates.to_numpy().round(_DECIMALS),
            {"district": labels["district"], "effect": list(covariates)},
        ).assign_coords(predictor=("effect", predictors)),
        spline_size=spline_size,
        areas=_nested_areas(districts, parts.levels[:-1]),
        coefficient_sd=float(coefficient_sd),
        scale_sd=float(scale_sd),
    )


def count_answers(
    survey: pd.DataFrame,
    labels: Mapping[str, Sequence[str]],
    outcome: str,
    weight: str | None = None,
) -> tuple[xr.DataArray, xr.DataArray]:
    """Those who answered, and those who said yes, by the given variables."""
    if missing := [name for name in (outcome, *labels) if name not in survey]:
        raise InputError(f"The survey has no column {missing[0]!r}.", "Add it, or rename one.")
    survey = survey[survey[outcome].notna()]
    codes = []
    for name, known in {**labels, outcome: [0, 1]}.items():
        answers = survey[name].astype(int) if survey[name].dtype == bool else survey[name]
        codes.append(pd.Index(known).get_indexer(answers))
        if (codes[-1] < 0).any():
            raise InputError(
                f"The survey's {name} has the value {answers[codes[-1] < 0].iloc[0]!r}.",
                f"Use {', '.join(map(str, known[:12]))}, or leave those respondents out.",
            )
    counts = np.zeros([*map(len, labels.values()), 2])
    np.add.at(counts, tuple(codes), 1 if weight is None else survey[weight].to_numpy())
    coords = {name: list(known) for name, known in labels.items()}
    return xr.DataArray(counts.sum(axis=-1), coords), xr.DataArray(counts[..., 1], coords)


def _cell_table(cells: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """A row per cell, with an indicator for each race."""
    table = pd.MultiIndex.from_product(
        [pd.Categorical(labels, labels) for labels in cells.values()], names=list(cells)
    ).to_frame(index=False)
    races = {identifier(label): table["race"] == label for label in cells.get("race", [])}
    return table.assign(**{name: v.astype(float) for name, v in races.items() if name not in cells})


def _fixed_effects(
    formula: str, cell_table: pd.DataFrame, districts: pd.DataFrame, varying: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Write each fixed column as a district's covariate times a pattern over cells.

    Returns the cell design with any new patterns added, the covariates, and each one's pattern.
    """
    named = [column for column in columns_in(formula) if column in cell_table]
    kind_of_cell = cell_table.groupby(named or np.zeros(len(cell_table)), observed=True).ngroup()
    kinds = cell_table.iloc[np.unique(kind_of_cell, return_index=True)[1]]
    if clash := districts.columns.intersection(cell_table.columns).tolist():
        raise InputError(
            f"{clash[0]!r} names both a district column and cells.", "Rename the column."
        )
    fixed = design_matrix(formula, districts.merge(kinds, how="cross"))
    if "Intercept" not in fixed:
        raise InputError(f"The fixed terms {formula!r} remove the intercept.", "Keep it.")
    design, covariates, predictors = varying.copy(), {}, []
    for effect, column in fixed.items():
        grid = column.to_numpy().reshape(len(districts), len(kinds))
        district, kind = np.unravel_index(np.abs(grid).argmax(), grid.shape)
        if grid[district, kind] == 0:
            continue
        pattern = (grid[district] / grid[district, kind]).round(_DECIMALS)[kind_of_cell]
        same = [name for name in design if np.array_equal(design[name], pattern)]
        if not same:
            design[effect] = pattern
        covariates[effect] = grid[:, kind]
        predictors.append(same[0] if same else effect)
    return design, pd.DataFrame(covariates), predictors


def _nested_areas(districts: pd.DataFrame, levels: Sequence[str]) -> pd.DataFrame:
    available = list(districts.select_dtypes(exclude="number"))
    if unknown := [level for level in levels if level not in available]:
        raise InputError(
            f"The formula names the level {unknown[0]!r}, which the districts lack.",
            f"Use {', '.join([*available, 'district'])}.",
        )
    for outer, inner in pairwise(levels):
        parents = districts.groupby(inner)[outer].nunique()
        if (parents > 1).any():
            raise InputError(
                f"The {inner} {parents.idxmax()} lies in more than one {outer}.",
                "List the formula's levels from the largest to the smallest.",
            )
    return districts[list(levels)].astype(str)
