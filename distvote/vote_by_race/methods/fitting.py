"""Fits the vote model, by either engine, and labels the draws."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import partial

import numpy as np
import xarray as xr

from distvote.inference.rounds import ChainState, Round, Sampling, sample_chains
from distvote.vote_by_race.kernels.sampler import arrays
from distvote.vote_by_race.methods.model import VoteModel
lazy from distvote.inference.stan import advance_stan_chain
lazy from distvote.vote_by_race.kernels.sampler import chain, warmup

SAMPLE_STATS = ("acceptance_rate", "n_steps", "lp", "diverging")
_DEFAULTS = {
    "native": {"warmup": 150, "draws": 500, "thin": 2},
    "stan": {"warmup": 500, "draws": 500, "thin": 1},
}


def rounds(sampling: Sampling) -> Iterator[Round]:
    return sampling.rounds(**_DEFAULTS[sampling.engine])


def fit_vote_model(model: VoteModel, sampling: Sampling | None = None, seed: int = 0) -> xr.Dataset:
    """Posterior draws, sampled in this process until the districts' coefficients converge.

    The attribute `convergence` has the diagnostics.

    >>> import pandas as pd
    >>> from distvote.vote_by_race import vote_model
    >>> survey = pd.DataFrame({"district": list("AAB"), "sex": list("FMF"), "outcome": [1, 0, 0]})
    >>> model = vote_model(survey, pd.DataFrame(index=["A", "B"]), {"sex": ["F", "M"]})
    >>> fit_vote_model(model)["coefficients"].sizes
    Frozen({'chain': 4, 'draw': 500, 'district': 2, 'predictor': 2})
    """
    sampling = sampling or Sampling()
    draws, convergence = sample_chains(
        partial(advance_chain, model, sampling.engine),
        lambda kept: kept[["coefficients"]],
        rounds(sampling),
        sampling.chains,
        seed,
    )
    if not convergence.converged and sampling.draws is None:
        warnings.warn(f"The vote model has {convergence}", stacklevel=2)
    return draws.assign_attrs(convergence=asdict(convergence))


def advance_chain(
    model: VoteModel,
    engine: str,
    state: ChainState | None,
    this_round: Round,
    rng: np.random.Generator,
) -> tuple[xr.Dataset, ChainState]:
    """One round of one chain: its draws with their sample statistics, and its next state."""
    run = _advance_native if engine == "native" else _advance_stan
    draws, state = run(model, state, this_round, rng)
    return _labelled(model, draws), state


def _advance_native(
    model: VoteModel, saved: ChainState | None, this_round: Round, rng: np.random.Generator
) -> tuple[Mapping[str, np.ndarray], ChainState]:
    plain = as_arrays(model)
    if saved is None:
        state, tuning = warmup.start(plain, this_round.warmup, rng)
    else:
        state = arrays.State(*(np.array(saved[name]) for name in arrays.State._fields))
        tuning = arrays.Tuning(*(np.array(saved[name]) for name in arrays.Tuning._fields))
    draws = chain.sample(plain, state, tuning, this_round.draws, this_round.thin, rng)
    return draws._asdict(), state._asdict() | tuning._asdict()


def _advance_stan(
    model: VoteModel, state: ChainState | None, this_round: Round, rng: np.random.Generator
) -> tuple[Mapping[str, np.ndarray], ChainState]:
    plain = as_arrays(model)
    design, trials, successes = _flat_cells(model)
    district, cell = np.nonzero(trials)
    data = {
        "observations": len(cell),
        "districts": len(trials),
        "areas": len(plain.area_parent),
        "upper_levels": len(plain.level_start) - 1,
        "terms": plain.terms,
        "predictors": design.shape[1],
        "effects": len(plain.fixed_column),
        "spline_size": plain.spline_size,
        "design": design[cell],
        "trials": trials[district, cell].astype(int),
        "successes": successes[district, cell].astype(int),
        "covariates": plain.covariates,
        "coefficient_sd": plain.coefficient_sd,
        "scale_sd": plain.scale_sd,
        "district": district + 1,
        "fixed_column": plain.fixed_column + 1,
        "district_parent": plain.district_parent + 1,
        "area_parent": plain.area_parent + 1,
        "level_start": plain.level_start + 1,
    }
    return advance_stan_chain(
        "vote_model", data, state, this_round, rng, inits=0.5, adapt_delta=0.9
    )


def _flat_cells(model: VoteModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    design = model.cell_design.to_numpy().reshape(-1, model.cell_design.sizes["predictor"])
    trials, successes = (
        a.to_numpy().reshape(-1, len(design)) for a in (model.respondents, model.yes)
    )
    return design, trials, successes


def _number_areas(model: VoteModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each district's parent, each area's parent, and where each level starts."""
    district_parent, area_parent, level_start = np.zeros(len(model.areas), np.int64), [0], [1]
    for _, members in model.areas.items():
        _, first, index = np.unique(members, return_index=True, return_inverse=True)
        area_parent.extend(district_parent[first])
        district_parent = level_start[-1] + index.astype(np.int64)
        level_start.append(len(area_parent))
    return district_parent, np.array(area_parent, np.int64), np.array(level_start, np.int64)


def as_arrays(model: VoteModel) -> arrays.Model:
    predictors = model.cell_design.indexes["predictor"]
    return arrays.Model(
        arrays.collapse_cells(*_flat_cells(model)),
        model.terms,
        np.array(model.covariates.to_numpy(), order="C"),
        predictors.get_indexer(model.covariates["predictor"].to_numpy()).astype(np.int64),
        model.spline_size,
        *_number_areas(model),
        model.coefficient_sd,
        model.scale_sd,
    )


def _labelled(model: VoteModel, draws: Mapping[str, np.ndarray]) -> xr.Dataset:
    covariance = draws["factor"] @ draws["factor"].swapaxes(-1, -2)
    scale = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    correlation = covariance / scale[..., None] / scale[..., None, :]
    predictors = model.cell_design["predictor"].to_numpy()
    single = partial(np.asarray, dtype=np.float32)
    variables = {
        "coefficients": (("draw", "district", "predictor"), single(draws["coefficients"])),
        "fixed": (("draw", "effect"), draws["fixed"]),
        "scale": (("draw", "level", "term"), scale),
        "correlation": (("draw", "level", "term", "other_term"), single(correlation)),
        **{name: ("draw", draws[name]) for name in SAMPLE_STATS if name in draws},
    }
    if model.spline_size:
        variables["spline_scale"] = ("draw", draws["spline_scale"])
    coords = {
        "district": model.respondents["district"].to_numpy(),
        "predictor": predictors,
        "effect": model.covariates["effect"].to_numpy(),
        "level": [*model.areas, "district"],
        "term": predictors[: model.terms],
        "other_term": predictors[: model.terms],
    }
    _, parent, start = _number_areas(model)
    own_effects = single(draws["area_sum"] - draws["area_sum"][:, parent])
    for index, (level, members) in enumerate(model.areas.items()):
        effects = own_effects[:, start[index] : start[index + 1]]
        variables[f"{level}_effect"] = (("draw", f"{level}_name", "term"), effects)
        coords[f"{level}_name"] = np.unique(members)
    return xr.Dataset(variables, coords)
