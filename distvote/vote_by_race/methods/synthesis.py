"""The synthetic population: Census tables joined, one variable at a time, through a survey."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
import xarray as xr

from distvote.errors import InputError, RunError
from distvote.inference.formulas import design_matrix
lazy from distvote.vote_by_race.kernels.balanced_logit import fit_balanced_logit
lazy from distvote.vote_by_race.kernels.rake import rake

MARGIN_TOLERANCE = 0.01
TURNOUT_TOLERANCE = 0.001
PRIOR_SCALE = 5.0
TURNOUT_LABELS = ["nonvoter", "voter"]
DEFAULT_INTERACTIONS = (("race", "age"), ("educ", "age"))


def synthesize(
    survey: pd.DataFrame,
    joint: xr.DataArray,
    margins: Iterable[xr.DataArray],
    turnout: xr.DataArray | None = None,
    *,
    citizens: xr.DataArray | None = None,
    formulas: Mapping[str, str] | None = None,
    tolerances: Mapping[str, float] | None = None,
    prior_scale: float = PRIOR_SCALE,
    with_turnout: bool = True,
) -> xr.DataArray:
    """Adults by district, every cell variable and turnout, for one group of states.

    Every respondent given is used, whatever their district. `joint` counts adults by district and
    some variables, and each of `margins` adds one more. `turnout` is votes per adult, and
    `citizens` the share of adults who may vote. `formulas` (right-hand sides) and `tolerances` are
    keyed by the added variable, or by `voted`. The cell variables come back in the order of the
    survey's columns.

    >>> survey = pd.DataFrame(
    ...     {"sex": list("FFFMMM"), "degree": ["no", "yes", "yes"] * 2, "voted": [0, 1, 1, 0, 0, 1]}
    ... )
    >>> joint = xr.DataArray([[500, 500]], {"district": ["WY-01"], "sex": ["F", "M"]})
    >>> degrees = xr.DataArray([[7, 3]], {"district": ["WY-01"], "degree": ["no", "yes"]})
    >>> adults = synthesize(survey, joint, [degrees], xr.DataArray([0.6], {"district": ["WY-01"]}))
    >>> adults.dims
    ('district', 'sex', 'degree', 'turnout')
    >>> round(adults.sel(degree="yes").sum().item())  # within the tolerance of 300
    305
    """
    formulas, tolerances = formulas or {}, tolerances or {}
    steps = order_margins(joint, margins)
    check_step_names([*formulas, *tolerances], steps)
    table = joint
    for name, margin in steps.items():
        tolerance = tolerances.get(name, MARGIN_TOLERANCE)
        table = add_variable(
            survey,
            table,
            margin,
            formula=formulas.get(name),
            tolerance=tolerance,
            prior_scale=prior_scale,
        )
    if with_turnout:
        table = add_turnout(
            survey,
            table,
            turnout,
            citizens=citizens,
            formula=formulas.get("voted"),
            tolerance=tolerances.get("voted", TURNOUT_TOLERANCE),
            prior_scale=prior_scale,
        )
    variables = [name for name in survey.columns if name in _cell_variables(table)]
    ordered = table.transpose("district", *(name for name in variables if name != "turnout"), ...)
    return ordered.drop_vars("log_likelihood", errors="ignore")


def order_margins(joint: xr.DataArray, margins: Iterable[xr.DataArray]) -> dict[str, xr.DataArray]:
    """The margins by the variable that each adds, in an order in which each adds just one."""
    known, waiting, steps = set(joint.dims), list(margins), {}
    while waiting:
        ready = (at for at, margin in enumerate(waiting) if len(set(margin.dims) - known) == 1)
        margin = waiting.pop(next(ready, 0))
        name = _new_variable(known, margin)
        steps[name] = margin
        known.add(name)
    return steps


def check_step_names(names: Iterable[str], added: Iterable[str]) -> None:
    """Refuse a formula or tolerance that no step would use."""
    steps = [*added, "voted"]
    for name in names:
        if name not in steps:
            raise InputError(
                f"There is a formula or tolerance for {name!r}, which no margin adds.",
                f"Use one of {', '.join(steps)}.",
            )


def default_formula(variables: Sequence[str]) -> str:
    """Every main effect, and the first of race × age and education × age that the table has."""
    pairs = [":".join(pair) for pair in DEFAULT_INTERACTIONS if set(pair) <= set(variables)]
    return " + ".join(["1", *variables, *pairs[:1]])


def add_variable(
    survey: pd.DataFrame,
    table: xr.DataArray,
    margin: xr.DataArray,
    *,
    formula: str | None = None,
    tolerance: float = MARGIN_TOLERANCE,
    prior_scale: float = PRIOR_SCALE,
) -> xr.DataArray:
    """Split each cell of `table` by the one variable that `margin` has and `table` lacks.

    The split is a multinomial logit fitted to `survey`, held within `tolerance` (in L1 distance)
    of each district's shares in `margin`. A margin that shares variables with the table is then
    matched exactly, by raking. The coordinate `log_likelihood` holds each district's optimum.

    >>> survey = pd.DataFrame({"sex": list("FFFMMM"), "degree": [0, 1, 1, 0, 0, 1]})
    >>> joint = xr.DataArray([[500, 500]], {"district": ["WY-01"], "sex": ["F", "M"]})
    >>> degrees = xr.DataArray([[7, 3]], {"district": ["WY-01"], "degree": [0, 1]})
    >>> add_variable(survey, joint, degrees, tolerance=0).sum("sex").round().values
    array([[700., 300.]])
    """
    name = _new_variable(table.dims, margin)
    table = _checked_counts(table, "The population table")
    margin = _checked_counts(_aligned(margin, table, f"The {name} margin"), f"The {name} margin")
    shared = [variable for variable in _cell_variables(table) if variable in margin.dims]
    others = [variable for variable in _cell_variables(table) if variable not in shared]
    adults, listed = table.sum(others), margin.sum(name)
    _refuse(
        (listed > 0) & (adults == 0),
        f"The {name} margin counts people where the population table has none",
        "Use tables of the same year and districts.",
    )
    _refuse(
        (listed.sum(shared) == 0) & (adults.sum(shared) > 0),
        f"The {name} margin counts nobody",
        "Give the margin for every district of the population table.",
    )
    wanted = adults * margin / listed.where(listed > 0)
    fitted = _split_cells(survey, table, wanted.sum(shared), formula, tolerance, prior_scale)
    if not shared:
        return fitted

    wanted = wanted.fillna(fitted.sum(others))  # where the margin is empty, the fit stands
    seed = fitted.transpose("district", *shared, *others, name)
    tables = seed.values.reshape(adults.size, -1, margin.sizes[name])
    columns = wanted.transpose("district", *shared, name).values.reshape(adults.size, -1)
    raked, converged = rake(tables, tables.sum(axis=2), columns)
    _require_convergence(converged, table, name)
    return seed.copy(data=raked.reshape(seed.shape)).transpose(*fitted.dims)


def add_turnout(
    survey: pd.DataFrame,
    table: xr.DataArray,
    turnout: xr.DataArray | None = None,
    *,
    citizens: xr.DataArray | None = None,
    formula: str | None = None,
    tolerance: float = TURNOUT_TOLERANCE,
    prior_scale: float = PRIOR_SCALE,
) -> xr.DataArray:
    """Split each cell of `table` into nonvoters and voters, by the survey's column `voted`.

    The logit is held to `turnout`, each district's votes per adult, if that is given. With
    `citizens`, the share of adults who may vote, it applies to them alone.

    >>> survey = pd.DataFrame({"sex": list("FFFMMM"), "voted": [0, 1, 1, 0, 0, 1]})
    >>> joint = xr.DataArray([[500, 500]], {"district": ["WY-01"], "sex": ["F", "M"]})
    >>> add_turnout(survey, joint).sel(turnout="voter").round(-1).values
    array([[320., 170.]])
    """
    table = _checked_counts(table, "The population table")
    variables = _cell_variables(table)
    eligible = table if citizens is None else table * _citizen_shares(citizens, table)
    adults, allowed = table.sum(variables), eligible.sum(variables)
    if turnout is None:
        if "voted" in survey and survey["voted"].isna().all():
            raise InputError(
                f"Nothing is known of turnout in {table.district.values[0]} and its state group.",
                "Give the districts' turnout, or a survey column that says who voted.",
            )
        margin = xr.zeros_like(adults).expand_dims(voted=[0, 1])
    else:
        voters = (_aligned(turnout, table, "Turnout") * adults).where(adults > 0, 0)
        _refuse(
            ~((voters >= 0) & (voters <= allowed)),
            "Turnout is missing, negative or more than the adults who may vote",
            "Give votes cast as a proportion of the voting-age population.",
        )
        margin = xr.concat([allowed - voters, voters], "voted").assign_coords(voted=[0, 1])
    # The tolerance is a share of all adults, and the fit sees only the eligible.
    widened = tolerance * (adults / allowed.where(allowed > 0)).fillna(1).values
    split = _split_cells(survey, eligible, margin, formula, widened, prior_scale)
    split.values[..., 0] += (table - eligible).values
    return split.rename(voted="turnout").assign_coords(turnout=TURNOUT_LABELS)


def _split_cells(
    survey: pd.DataFrame,
    table: xr.DataArray,
    margin: xr.DataArray,
    formula: str | None,
    tolerance: float | np.ndarray,
    prior_scale: float,
) -> xr.DataArray:
    """`table` times the balanced logit's probabilities. A margin of zeros constrains nothing."""
    name = _new_variable(table.dims, margin)
    if not (np.all(np.greater_equal(tolerance, 0) & np.isfinite(tolerance)) and prior_scale > 0):
        raise InputError(
            f"The {name} model has tolerance {np.min(tolerance)} and prior scale {prior_scale}.",
            "Give a finite tolerance of 0 or more, and a positive prior scale.",
        )
    labels = {variable: table.get_index(variable) for variable in _cell_variables(table)}
    categories = margin.get_index(name)
    counts = _count_respondents(survey, {**labels, name: categories})
    cells = tuple((variable, tuple(known)) for variable, known in labels.items())
    design = _cell_design(cells, formula or default_formula(list(labels)))
    if np.count_nonzero(counts.sum(axis=0)) < 2:
        # Such a survey cannot say how cells differ; any pattern would come from the penalty.
        design = np.ones((len(design), 1))

    targets = _proportions(margin.transpose("district", name).values)
    population = _proportions(table.values.reshape(len(table), -1))
    population *= targets.any(axis=1, keepdims=True)
    if len(categories) == 1:
        probabilities, log_likelihood = np.ones(population.shape), np.zeros(len(table))
    else:
        probabilities, log_likelihood, converged = fit_balanced_logit(
            design, counts, population, targets, tolerance, prior_scale
        )
        _require_convergence(converged, table, name)
    return xr.DataArray(
        table.values[..., None] * probabilities.reshape(*table.shape, -1),
        coords={**table.coords, name: categories, "log_likelihood": ("district", log_likelihood)},
        dims=(*table.dims, name),
        name="adults",
    )


def _count_respondents(survey: pd.DataFrame, labels: Mapping[str, pd.Index]) -> np.ndarray:
    """Respondents by (cell, last variable), leaving out those with a blank in any variable."""
    codes = []
    for name, known in labels.items():
        if name not in survey:
            raise InputError(
                f"The survey has no column {name!r}.",
                "The survey needs every variable of the population tables, and `voted`.",
            )
        answers, seen = pd.factorize(survey[name])
        positions = known.get_indexer(seen.astype(int) if seen.dtype == bool else seen)
        if (positions < 0).any():
            raise InputError(
                f"The survey's {name} has the label '{seen[positions < 0][0]}'.",
                f"Use the population tables' labels: {', '.join(map(str, known))}.",
            )
        codes.append(np.append(positions, -1)[answers])
    shape = [len(known) for known in labels.values()]
    complete = np.compress(np.min(codes, axis=0) >= 0, codes, axis=1)
    counts = np.bincount(np.ravel_multi_index(tuple(complete), shape), minlength=np.prod(shape))
    return counts.reshape(-1, shape[-1]).astype(float)


@lru_cache(maxsize=8)  # every state group has the same cells
def _cell_design(cells: tuple[tuple[str, tuple], ...], formula: str) -> np.ndarray:
    """The design matrix of every cell, with each variable's first label as its baseline."""
    shape = [len(known) for _, known in cells]
    size = int(np.prod(shape))
    codes = np.indices(shape).reshape(len(shape), size)
    columns = {
        name: pd.Categorical.from_codes(code, list(known))
        for (name, known), code in zip(cells, codes, strict=True)
    }
    return design_matrix(formula, pd.DataFrame(columns, index=range(size))).to_numpy(dtype=float)


def _citizen_shares(citizens: xr.DataArray, table: xr.DataArray) -> xr.DataArray:
    if unknown := set(citizens.dims) - set(table.dims):
        raise InputError(
            f"The citizens table is by {unknown.pop()}, which the population tables lack.",
            f"Give it by any of {', '.join(map(str, table.dims))}.",
        )
    shares = _aligned(citizens, table, "The citizens table")
    shares = shares.where(table.sum(set(table.dims) - set(shares.dims)) > 0, 0)
    _refuse(
        ~((shares >= 0) & (shares <= 1)),
        "The share of adults who are citizens is missing or outside 0 to 1",
        "Give it as a proportion, for every group that has adults.",
    )
    return shares


def _cell_variables(table: xr.DataArray) -> list[str]:
    return [str(name) for name in table.dims if name != "district"]


def _new_variable(known: Iterable[Hashable], margin: xr.DataArray) -> str:
    new = set(margin.dims) - set(known)
    if len(new) != 1 or "district" not in margin.dims:
        raise InputError(
            f"A margin by {', '.join(map(str, margin.dims))} adds {len(new)} variables.",
            "Give each margin by district and exactly one variable that the tables before it lack.",
        )
    return str(new.pop())


def _aligned(other: xr.DataArray, table: xr.DataArray, what: str) -> xr.DataArray:
    """`other` on the table's labels, in its order. It may cover more districts."""
    shared = {name: table.get_index(name) for name in other.dims if name in table.dims}
    for name, labels in shared.items():
        given = other.get_index(name)
        odd = labels.difference(given) if name == "district" else labels.symmetric_difference(given)
        if len(odd):
            raise InputError(
                f"{what} and the population table do not both have the {name} '{odd[0]}'.",
                "Give the tables the same labels.",
            )
    return other.reset_coords(drop=True).sel(shared)


def _checked_counts(table: xr.DataArray, what: str) -> xr.DataArray:
    table = table.transpose("district", ...).astype(float)
    _refuse(
        ~((table >= 0) & (table < np.inf)),
        f"{what} has a blank, negative or infinite count",
        "Give 0 for an empty cell.",
    )
    return table


def _refuse(wrong: xr.DataArray, fault: str, remedy: str) -> None:
    """Raise an error that names the first cell where `wrong` holds."""
    if wrong.values.any():
        cell = zip(wrong.dims, np.argwhere(wrong.values)[0], strict=True)
        where = ", ".join(f"{name} {wrong.get_index(name)[at]}" for name, at in cell)
        raise InputError(f"{fault}: {where}.", remedy)


def _require_convergence(converged: np.ndarray, table: xr.DataArray, name: str) -> None:
    failed = table.district.values[~converged.reshape(len(table), -1).all(axis=1)]
    if failed.size:
        raise RunError(
            f"The {name} model cannot meet the margin of {failed[0]}.",
            "Give its formula an intercept and fewer terms, or a larger tolerance or state group.",
        )


def _proportions(counts: np.ndarray) -> np.ndarray:
    totals = counts.sum(axis=1, keepdims=True)
    return counts / np.where(totals > 0, totals, 1)
