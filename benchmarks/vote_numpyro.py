"""The vote model in NumPyro: double precision, non-centred, with levels summed per district."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import NUTS, init_to_uniform

from benchmarks.harness import CORES, timed
from distvote.vote_by_race.methods.fitting import as_arrays

numpyro.enable_x64()
BATCH = 20


def numpyro_model(model):
    plain = as_arrays(model)
    cells, terms = plain.cells, plain.terms
    placement = np.eye(cells.patterns.shape[1])[plain.fixed_column]
    members = [np.unique(column, return_inverse=True)[1] for _, column in model.areas.items()]
    members.append(np.arange(len(plain.covariates)))
    is_spline = np.arange(len(placement)) >= len(placement) - plain.spline_size

    def program():
        spline_scale = numpyro.sample("spline_scale", dist.HalfNormal(plain.scale_sd))
        fixed = numpyro.sample("fixed_z", dist.Normal().expand([len(placement)]))
        fixed = numpyro.deterministic(
            "fixed", fixed * jnp.where(is_spline, spline_scale, plain.coefficient_sd)
        )
        varying, scales = 0.0, []
        for level, member in enumerate(members):
            scale = numpyro.sample(f"scale{level}", dist.HalfNormal(plain.scale_sd).expand([terms]))
            root = numpyro.sample(f"root{level}", dist.LKJCholesky(terms, 1.0))
            z = numpyro.sample(f"z{level}", dist.Normal().expand([member.max() + 1, terms]))
            effects = z @ (scale[:, None] * root).T
            varying += effects if level == len(members) - 1 else effects[member]
            scales.append(scale)
        numpyro.deterministic("scale", jnp.stack(scales))
        rows = ((plain.covariates * fixed) @ placement).at[:, :terms].add(varying)
        # The peer gets the native engine's two look-ups per cell, which beat a dense product.
        table = (numpyro.deterministic("coefficients", rows) @ cells.patterns.T).ravel()
        logits = table[cells.first] + table[cells.second]
        terms_of_likelihood = cells.successes * logits - cells.trials * jax.nn.softplus(logits)
        numpyro.factor("likelihood", terms_of_likelihood.sum())

    return program


def sample_numpyro(model, warmup, draws):
    """Draws by (chain, draw, ...), and the seconds that they took once compiled."""
    kernel = NUTS(numpyro_model(model), init_strategy=init_to_uniform(radius=0.5))
    states = [kernel.init(jax.random.PRNGKey(seed), warmup) for seed in range(CORES)]

    def batch(state):
        def step(state, _):
            state = kernel.sample(state, (), {})
            values = kernel.postprocess_fn((), {})(state.z)
            return state, {name: values[name] for name in ("coefficients", "fixed", "scale")}

        return jax.lax.scan(step, state, length=BATCH)

    def run(state):
        start, kept = time.perf_counter(), []
        while state.i < warmup + draws:
            state, values = jax.block_until_ready(compiled(state))
            if state.i > warmup:
                kept.append(values)
            seconds = time.perf_counter() - start
            print(f"NumPyro: {state.i} iterations in {seconds:.0f} s", file=sys.stderr)
        return kept

    compiled = jax.jit(batch).lower(states[0]).compile()
    with ThreadPoolExecutor(CORES) as pool:
        chains, seconds = timed(lambda: list(pool.map(run, states)))
    return {
        name: np.stack([np.concatenate([b[name] for b in chain]) for chain in chains])
        for name in chains[0][0]
    }, seconds
