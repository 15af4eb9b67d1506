"""python ecological_pyei.py PRECINCTS.csv DRAWS.npy, in an environment that has PyEI.

Two chains side by side. Prints their seconds, less those of a fit that only compiles.
"""

import os
import sys
import time

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"

import numpy as np
import pandas as pd
from pyei.r_by_c import RowByColumnEI

precincts = pd.read_csv(sys.argv[1])
total = precincts.total.to_numpy()
people = precincts[["white", "black", "natam"]].to_numpy().T
votes = precincts[["dem", "rep", "non"]].to_numpy().T


def fit(tune, draws):
    # lmbda2 is a scale, so this is the Gamma prior of shape 4 and rate 2.
    model = RowByColumnEI("multinomial-dirichlet", lmbda1=4, lmbda2=0.5)
    start = time.perf_counter()
    model.fit(
        people / total,
        votes / total,
        total,
        tune=tune,
        draws=draws,
        chains=2,
        target_accept=0.9,  # Faster here than its default of 0.99.
        random_seed=1,
        progressbar=False,
        compute_convergence_checks=False,
    )
    return model.sim_trace.posterior.b.to_numpy(), time.perf_counter() - start


fit(1, 2)  # Fills the caches that a first fit pays for.
_, compiling = fit(1, 2)
beta, seconds = fit(500, 1000)
np.save(sys.argv[2], np.einsum("kdhrc,rh->kdrc", beta, people))
print(seconds - compiling)
