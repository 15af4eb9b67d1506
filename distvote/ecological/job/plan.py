"""One unit for each contest and district, and the groups of the store."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from distvote.ecological.job.inputs import PrecinctData
from distvote.ecological.job.spec import EcologicalSpec
from distvote.ecological.methods import simple
from distvote.ecological.methods.precincts import NONE, OTHER, is_called
from distvote.ecological.methods.rxc import fit_rxc
from distvote.inference.convergence import Convergence
from distvote.inference.rounds import Sampling
from distvote.readers.districts import district_levels, sort_districts
from distvote.runner.plan import Compute, Group, Outcome, Plan, Unit
from distvote.store.saved import Output

_SPLIT = ("contest", "district")


def fit_district(
    contest: str, precincts: xr.Dataset, sampling: Sampling, shape: float, rate: float, seed: int
) -> Output:
    """All the chains of one district, in as many rounds as they need."""
    fit = fit_rxc(precincts, seed=seed, sampling=sampling, shape=shape, rate=rate)
    draws = fit.draws.expand_dims(contest=[contest], district=[precincts.district.values[0]])
    return {
        "estimates": draws[["share", "share_of_voters"]].transpose("contest", "chain", "draw", ...),
        "posterior": draws[["alpha"]].transpose("chain", "draw", ...),
        "precincts": xr.Dataset({"share": fit.precinct_share}, attrs=asdict(fit.convergence)),
    }


def plan_job(spec: EcologicalSpec, data: PrecinctData) -> Plan:
    settings = {
        "sampling": spec.sampling.settings(),
        "shape": spec.model.shape,
        "rate": spec.model.rate,
    }
    units = []
    for contest, precincts in data.contests.items():
        codes, districts = pd.factorize(precincts.district.values)
        for code, district in enumerate(districts):
            inputs = {"contest": contest, "precincts": precincts.isel(precinct=codes == code)}
            name = f"fit {contest!r} in {district}"
            units.append(Unit(name, fit_district, inputs | settings, job_seed=spec.seed))

    def steps(compute: Compute) -> Outcome:
        means = [saved["precincts"] for saved in compute(units, "Fitting districts")]
        labels = _labels(spec, data)
        gather = partial(_by_contest, data, labels)
        counts = gather(_counts)
        homogeneous = partial(simple.homogeneous_precincts, threshold=spec.model.homogeneous)
        groups = [
            Group("estimates", units, _SPLIT, counts[["people"]].assign_coords(labels.coords)),
            Group("posterior", units, _SPLIT, labels),
            Group("counts", frame=counts),
            Group("bounds", frame=gather(simple.bounds)),
            Group("homogeneous", frame=gather(homogeneous)),
            Group("goodman", frame=gather(simple.goodman_regression)),
            Group("precincts", frame=_precincts(data, labels, means)),
        ]
        fits = zip(units, means, strict=True)
        return Outcome(groups, {unit.name: Convergence(**mean.attrs) for unit, mean in fits})

    return Plan(units, steps)


def _labels(spec: EcologicalSpec, data: PrecinctData) -> xr.Dataset:
    """Every label of any contest, with the remainders last."""

    def union(name: str) -> list[str]:
        found = (label for table in data.contests.values() for label in table[name].values)
        return list(dict.fromkeys(map(str, found)))

    districts = sort_districts(union("district"))
    labels = xr.Dataset(
        coords={
            "contest": list(data.contests),
            "district": districts,
            "group": sorted(union("group"), key=lambda label: is_called(label, OTHER)),
            "choice": sorted(union("choice"), key=lambda label: label == NONE),
        }
    )
    if spec.precincts.district and spec.geography != "custom":
        levels = district_levels(districts).items()
        labels = labels.assign_coords({n: ("district", c.to_numpy(object)) for n, c in levels})
    return labels


def _by_contest(
    data: PrecinctData, labels: xr.Dataset, method: Callable[[xr.Dataset], xr.Dataset]
) -> xr.Dataset:
    """A method's result for every contest, with NaN where a contest lacks a label."""
    results = [method(precincts).reindex_like(labels) for precincts in data.contests.values()]
    return xr.concat(results, "contest", data_vars="all", join="exact").assign_coords(labels.coords)


def _counts(precincts: xr.Dataset) -> xr.Dataset:
    counts = precincts.assign(precincts=("precinct", np.ones(precincts.sizes["precinct"])))
    return xr.Dataset({name: simple.district_totals(count) for name, count in counts.items()})


def _precincts(data: PrecinctData, labels: xr.Dataset, means: Sequence[xr.Dataset]) -> xr.Dataset:
    """Every contest's precincts, one after another along `row`."""
    columns = {"group": labels.group.values, "choice": labels.choice.values}
    contests = data.contests.values()
    share = np.concatenate([mean.share.reindex(columns).values for mean in means])
    people = np.concatenate([c.people.reindex(group=columns["group"]).values for c in contests])
    votes = np.concatenate([c.votes.reindex(choice=columns["choice"]).values for c in contests])
    sizes = [contest.sizes["precinct"] for contest in contests]
    return xr.Dataset(
        {
            "share": (("row", "group", "choice"), share),
            "people": (("row", "group"), people),
            "votes": (("row", "choice"), votes),
        },
        {
            **columns,
            "contest": ("row", np.repeat(list(data.contests), sizes)),
            "district": ("row", np.concatenate([c.district.values for c in contests])),
            "precinct": ("row", np.concatenate(list(data.labels.values()))),
        },
    )
