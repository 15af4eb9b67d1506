"""The `paper` variant in NumPyro: the same posterior as the native engine and the Stan program."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.scipy.special import log_ndtr
from numpyro import distributions as dist
from numpyro.infer import MCMC, NUTS, init_to_median

from distvote.logisticc.kernels.arrays import DOF_RATE, DOF_SHAPE, LAG
from distvote.logisticc.methods.stan import centring

numpyro.enable_x64()


def model(grid, priors, centred):
    years, count, districts = grid.covariates.shape
    varying = np.flatnonzero(priors.varies)
    scale_prior = dist.Exponential(1 / priors.scale_mean)
    coefficient = numpyro.sample(
        "coefficient", dist.Normal(priors.coefficient_mean, priors.coefficient_sd)
    )
    base = jnp.append(coefficient, jnp.log(numpyro.sample("error_scale", scale_prior)))
    year_scale = numpyro.sample("year_scale", dist.Exponential(1 / priors.year_scale_mean[varying]))
    # Partial centring gave the best ESS of the centred, non-centred and blended forms tried.
    centre, spread = centred * base[varying], year_scale**centred
    raw = numpyro.sample("yearly_raw", dist.Normal(centre, spread).expand([years, len(varying)]))
    yearly = jnp.tile(base, (years, 1)).at[:, varying].add(year_scale * (raw - centre) / spread)

    regressions = len(grid.lag_moments)
    lag_coefficients = numpyro.sample(
        "lag_coefficients", dist.Normal(0, priors.lag_coefficient_sd).expand([regressions, 3])
    )
    lag_scale = numpyro.sample("lag_scale", scale_prior.expand([regressions]))
    contrast = jnp.hstack([lag_coefficients, -jnp.ones((regressions, 1))])
    squares = jnp.einsum("gi,gij,gj->g", contrast, grid.lag_moments, contrast)
    numpyro.factor(
        "known_lags", -grid.lag_moments[:, 0, 0] * jnp.log(lag_scale) - squares / (2 * lag_scale**2)
    )
    year, district, regression = grid.unknown.T
    lag = (grid.lag_predictors * lag_coefficients[regression]).sum(axis=1)
    lag += lag_scale[regression] * numpyro.sample("lag_raw", dist.Normal().expand([len(year)]))

    district_scale = numpyro.sample("district_scale", scale_prior)
    effect = district_scale * numpyro.sample("district_raw", dist.Normal().expand([districts]))
    location = jnp.einsum("tk,tkd->td", yearly[:, :count], grid.covariates) + effect
    location = location.at[year, district].add(yearly[year, LAG] * lag)
    scale = jnp.exp(yearly[:, count])
    dof = numpyro.sample("dof", dist.Gamma(DOF_SHAPE, DOF_RATE))

    year, district, side = grid.censored.T
    contested = grid.present > 0
    contested[year, district] = False
    errors = dist.StudentT(dof, location, scale[:, None])
    numpyro.factor("contested", errors.log_prob(grid.outcome) * contested)
    # JAX cannot differentiate the t distribution function in ν. Given a weight, it is a normal's.
    weight = numpyro.sample("weight", dist.Gamma(dof / 2, dof / 2).expand([len(year)]))
    margin = side * location[year, district] * jnp.sqrt(weight) / scale[year]
    numpyro.factor("censored", log_ndtr(margin))

    shared = jnp.array([jnp.exp(base[count]), dof, district_scale])
    scales = [shared, lag_scale, year_scale, scale]
    numpyro.deterministic("monitored", jnp.concatenate([*scales, location[grid.present > 0]]))


def compile_chain(design, warmup, draws):
    """A compiled function from a key to one chain's draws of the scales and μ."""

    def chain(key):
        kernel = NUTS(
            lambda: model(design.grid, design.priors, centring(design)),
            dense_mass=[("coefficient", "yearly_raw", "year_scale")],
            init_strategy=init_to_median,
        )
        mcmc = MCMC(kernel, num_warmup=warmup, num_samples=draws, progress_bar=False)
        mcmc.run(key)
        return mcmc.get_samples()["monitored"]

    compiled = jax.jit(chain).lower(jax.random.key(0)).compile()
    return lambda seed: np.asarray(compiled(jax.random.key(seed)))
