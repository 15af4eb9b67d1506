"""One unit for each variant and refit, and the groups of the store."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from distvote.logisticc.job import units
from distvote.logisticc.job.inputs import ElectionData
from distvote.logisticc.job.spec import LogisticcSpec
from distvote.logisticc.methods.forecast import NationalVote
from distvote.logisticc.methods.observed import observe
from distvote.logisticc.methods.refits import Refit
from distvote.logisticc.methods.scores import SEAT_SCORES
from distvote.readers.districts import district_levels
from distvote.runner.plan import Compute, Group, Outcome, Plan, Unit

Units = dict[tuple[str, Refit], Unit]


def plan_job(spec: LogisticcSpec, data: ElectionData) -> Plan:
    fits, forecasts, descriptions = _units(spec, data)

    def steps(compute: Compute) -> Outcome:
        if "beta" in spec.variants:
            # Workers without CmdStan should say so before the other variants are fitted.
            compute([Unit("Stan program", units.compile_stan, {})], "Compiling")
        saved = dict(zip(fits, compute(list(fits.values()), "Refitting"), strict=True))
        drawn = compute(list(forecasts.values()), "Forecasting")
        variants = list(spec.chosen_variants())
        priors = _by_refit({key: fit["prior"] for key, fit in saved.items()})
        by_seat = dict(zip(forecasts, (forecast["by_seat"] for forecast in drawn), strict=True))
        groups = [
            *_forecast_groups(spec, data, list(forecasts.values()), by_seat),
            Group("prior", frame=priors),
            Group(
                "posterior",
                list(fits.values()),
                ("variant", "refit"),
                xr.Dataset(coords=priors.drop_vars("moment").coords),
            ),
            Group(
                "sample_stats",
                frame=_by_refit(
                    {key: fit["sample_stats"].drop_attrs() for key, fit in saved.items()}
                ).transpose("chain", "draw", ...),
            ),
        ]
        if descriptions:
            years = [y for refit in data.refits if refit.kind == "in-sample" for y in refit.years]
            labels = _districts(spec, data).assign_coords(variant=variants, year=years)
            groups.append(Group("quantities", descriptions, ("variant", "year"), labels))
        return Outcome(groups, {fits[k].name: units.read_convergence(f) for k, f in saved.items()})

    return Plan(list(fits.values()), steps)


def _units(spec: LogisticcSpec, data: ElectionData) -> tuple[Units, Units, list[Unit]]:
    """The fits, the units that hold a forecast, and those that hold a year's quantities."""
    # Rows past the last fitted year stay out, so adding a year's candidates refits nothing.
    last = max((r.last_year for r in data.refits if r.kind != "ahead"), default=0)
    tables: dict[int, Unit] = {}
    poll = spec.forecast and spec.forecast.national_vote
    fits: Units = {}
    forecasts: Units = {}
    descriptions = []
    for name, variant in spec.chosen_variants().items():
        for refit in data.refits:
            until = refit.last_year if refit.kind == "ahead" else last
            if until not in tables:
                rows = {"elections": data.elections.until(until)}
                tables[until] = Unit(f"elections to {until}", units.save_elections, rows)
            inputs = {"table": tables[until], "refit": refit, "name": name, "variant": variant}
            fit = fits[name, refit] = Unit(
                f"{name} {refit.name}",
                units.run_refit,
                inputs | {"sampling": spec.sampling.settings()},
                job_seed=spec.seed,
            )
            if refit.kind == "held-out":
                forecasts[name, refit] = fit
            elif refit.kind == "ahead":
                vote = NationalVote(poll.mean, poll.sd) if poll else None
                forecasts[name, refit] = Unit(
                    f"{name} forecast of {refit.target}",
                    units.forecast_ahead,
                    inputs | {"fitted": fit, "national_vote": vote},
                    job_seed=spec.seed,
                )
            else:
                for year in refit.years:
                    picked = {"fitted": fit, "name": name, "year": year}
                    descriptions.append(Unit(f"{name} in {year}", units.pick_year, picked))
    return fits, forecasts, descriptions


def _districts(spec: LogisticcSpec, data: ElectionData) -> xr.Dataset:
    """The districts of the fitted and forecast years, and the levels above them."""
    years = {year for refit in data.refits for year in (*refit.years, refit.target)}
    seats = data.elections.seats
    used = set(seats["district"][seats["year"].isin(years)])
    districts = [district for district in data.elections.districts if district in used]
    labels = xr.Dataset(coords={"district": districts})
    if spec.geography == "custom":
        return labels
    levels = district_levels(districts).items()
    return labels.assign_coords({n: ("district", c.to_numpy(object)) for n, c in levels})


def _forecast_groups(
    spec: LogisticcSpec,
    data: ElectionData,
    parts: Sequence[Unit],
    by_seat: Mapping[tuple[str, Refit], xr.Dataset],
) -> list[Group]:
    kinds = dict(sorted((r.target, r.kind) for r in data.refits if r.target))
    labels = _districts(spec, data).assign_coords(
        year=list(kinds), forecast_type=("year", list(kinds.values()))
    )
    districts = labels.indexes["district"]
    observed = observe(data.elections.until(max(kinds)), list(kinds)).sel(district=districts)
    observed = observed.assign_coords(labels.coords)
    labels = labels.assign_coords(variant=list(spec.chosen_variants()))
    seats = xr.combine_nested(
        [
            [part.reindex(district=districts) for (name, _), part in by_seat.items() if name == v]
            for v in labels["variant"].values
        ],
        ["variant", "year"],
        join="exact",
    )
    seats = seats.sortby("year").assign_coords(labels.coords)
    frame = seats[["defeat_probability"]]
    return [
        Group("forecast", parts, ("variant", "year"), frame),
        Group("observed", frame=observed),
        Group("scores", frame=seats[list(SEAT_SCORES)]),
    ]


def _by_refit(parts: Mapping[tuple[str, Refit], xr.Dataset]) -> xr.Dataset:
    """Small sections of every fit, along `variant` and `refit`, and NaN where one lacks a label."""
    variants, refits = (list(dict.fromkeys(keys)) for keys in zip(*parts, strict=True))
    labels = {}
    if "covariate" in next(iter(parts.values())).dims:
        names = np.concatenate([part["covariate"].values for part in parts.values()])
        labels["covariate"] = list(dict.fromkeys(names.tolist()))
    nested = [[parts[variant, refit].reindex(labels) for refit in refits] for variant in variants]
    combined = xr.combine_nested(nested, ["variant", "refit"], data_vars="all", join="exact")
    combined = combined.assign_coords(variant=variants, refit=[refit.name for refit in refits])
    return combined.transpose("variant", "refit", ...)
