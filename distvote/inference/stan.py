"""Runs the programs in `stan/` through cmdstanpy, one round of one chain at a time."""

import hashlib
import logging
import shutil
import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import cmdstanpy
lazy import filelock
lazy import platformdirs

from distvote.errors import InputError, RunError
from distvote.inference.rounds import ChainState, Round
from distvote.resources import resource

_INSTALL = (
    "Install it (for example `conda install -c conda-forge cmdstan`) and set CMDSTAN, "
    'or use sampling.engine = "native".'
)
_SAMPLE_STATS = {"lp": "lp__", "diverging": "divergent__", "n_steps": "n_leapfrog__"}


def cmdstan_folder() -> str:
    """Where CmdStan is installed."""
    try:
        return str(cmdstanpy.cmdstan_path())
    except ValueError as error:
        raise InputError("The Stan engine needs CmdStan, which was not found.", _INSTALL) from error


def compiled(program: str) -> Any:
    """The model of `stan/<program>.stan`, compiled once per machine into the user's cache."""
    logging.getLogger("cmdstanpy").disabled = True
    source = resource(f"stan/{program}.stan")
    key = hashlib.sha256(source.read_bytes() + cmdstan_folder().encode()).hexdigest()[:16]
    folder = platformdirs.user_cache_path("distvote") / "stan" / key
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / "lock"):
        if not (folder / source.name).exists():
            shutil.copyfile(source, folder / source.name)
        try:
            return cmdstanpy.CmdStanModel(stan_file=folder / source.name)
        except ValueError as error:
            raise RunError(
                f"CmdStan could not compile {source.name}: {str(error).strip()[-400:]}",
                "Check that CmdStan's C++ compiler is on the PATH.",
            ) from error


def advance_stan_chain(
    program: str,
    data: Mapping[str, Any],
    state: ChainState | None,
    this_round: Round,
    rng: np.random.Generator,
    **options: Any,
) -> tuple[dict[str, np.ndarray], ChainState]:
    """One round: every Stan variable and sample statistic with draws first, and the next state.

    `options` go to `CmdStanModel.sample` in the first round. Later rounds start from the last
    draw with the adapted step size and metric.
    """
    model = compiled(program)
    if state is not None:
        options = {
            "inits": {name[5:]: value for name, value in state.items() if name[:5] == "last_"},
            "step_size": float(state["step_size"]),
            "inv_metric": np.asarray(state["inverse_metric"]),
            "max_treedepth": options.get("max_treedepth"),
            "metric": options.get("metric"),
        }
    with tempfile.TemporaryDirectory() as folder:
        fit = model.sample(
            dict(data),
            chains=1,
            seed=int(rng.integers(2**31)),
            iter_warmup=this_round.warmup,
            adapt_engaged=this_round.warmup > 0,
            iter_sampling=this_round.draws * this_round.thin,
            thin=this_round.thin,
            sig_figs=15,  # Fewer would leave a saved Cholesky factor off its constraints.
            output_dir=folder,
            show_progress=False,
            **options,
        )
        draws = dict(fit.stan_variables())
        statistics = fit.method_variables()
        next_state = {
            f"last_{name}": draws[name][-1]
            for name in model.src_info()["parameters"]
            if name in draws
        }
        next_state["step_size"] = statistics["stepsize__"][-1, 0]
        next_state["inverse_metric"] = (
            fit.inv_metric[0] if state is None else state["inverse_metric"]
        )
    draws |= {ours: statistics[stans][:, 0] for ours, stans in _SAMPLE_STATS.items()}
    return draws, next_state
