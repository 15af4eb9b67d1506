"""A store as one side of a comparison. It reads only the store's public variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from distvote.errors import InputError
from distvote.inference.summary import summarize, tidy
from distvote.runner.status import describe_convergence, stored_convergence

WHOLE = "all"
"""The place that pools every district."""


@dataclass(frozen=True)
class Stored:
    name: str
    results: xr.DataTree

    def __post_init__(self) -> None:
        if (kind := self.results.attrs.get("kind")) not in ("vote-by-race", "ecological"):
            raise InputError(
                f"{self.name} is of the kind {kind!r}, which has no estimates by group.",
                "Compare vote-by-race and ecological stores.",
            )

    @property
    def estimates(self) -> xr.Dataset:
        estimates = self.results["estimates"].to_dataset()
        if "voters" in estimates:  # A survey's groups are races, or its first cell variable.
            return estimates.rename({estimates["voters"].dims[-1]: "group"})
        return estimates

    @property
    def levels(self) -> pd.DataFrame:
        """Each district's label at every level of geography, the district first."""
        districts = self.estimates.district
        names = ["district", *(str(name) for name in districts.coords if name != "district")]
        return pd.DataFrame({name: districts[name].values for name in names})

    @property
    def geography(self) -> str:
        job = self.results.attrs["job"]
        undivided = "precincts" in job and not job["precincts"]["district"]
        return "custom" if undivided else str(job["geography"])

    @property
    def outcome(self) -> Mapping[str, Sequence[str]]:
        """What a survey's job calls `yes` and `no`: its answers, and its columns of results."""
        job = self.results.attrs["job"]
        if "survey" not in job:
            return {}
        results = job.get("results") or {}
        return {
            side: [*job["survey"]["outcome"][side], *filter(None, [results.get(side)])]
            for side in ("yes", "no")
        }

    @property
    def warnings(self) -> list[str]:
        fits = stored_convergence({"convergence": self.results.attrs.get("convergence", {})})
        failing = {name: fit for name, fit in fits.items() if not fit.converged}
        return [f"{self.name}: {line}" for line in describe_convergence(failing)]

    def has(self, key: str) -> bool:
        return key in self.estimates.dims

    def labels(self, key: str, chosen: Mapping[str, str]) -> list[str]:
        """The contests, choices, calibrations or groups that there are, given those `chosen`."""
        if not self.has(key):
            return []
        if key == "choice":
            votes = self.results["counts"].votes.sel(contest=chosen["contest"]).to_pandas()
            return [choice for choice in votes.columns[votes.notna().any()] if choice != "none"]
        return list(self.estimates[key].values)

    def covers(self, chosen: Mapping[str, str], districts: pd.Index) -> np.ndarray:
        """Whether the chosen contest was held in each of these districts."""
        if not self.has("contest"):
            return np.ones(len(districts), bool)
        precincts = self.results["counts"]["precincts"].sel(contest=chosen["contest"])
        return precincts.to_series().loc[districts].notna().to_numpy()

    def summaries(
        self,
        chosen: Mapping[str, str],
        places: pd.Series,
        groups: Mapping[str, Sequence[str]],
        interval: float,
    ) -> pd.DataFrame:
        """A row for each place and group. `places` maps districts, and `groups` lists members."""
        counts = self._counts(chosen).sel(district=places.index.to_numpy()).compute().fillna(0)
        pooled = counts.groupby(xr.DataArray(places.to_numpy(), dims="district", name="place"))
        counts = pooled.sum("district").reindex(place=places.unique())
        members = [[group in listed for group in counts.group.values] for listed in groups.values()]
        weights = xr.DataArray(np.array(members, float), dims=("pool", "group"))
        yes, voters = (xr.dot(counts[name], weights, dim="group") for name in ("yes", "voters"))
        found = summarize(yes / voters.where(voters > 0), interval)

        typical = counts.voters.mean([dim for dim in ("chain", "draw") if dim in voters.dims])
        # Pools that overlap other groups would count the same voters twice in the bands.
        own = xr.DataArray([name in counts.group.values for name in groups], dims="pool")
        everyone = typical.sum("group")
        found["size"] = xr.dot(typical, weights).where(own) / everyone.where(everyone > 0)
        if "precincts" in counts:
            alike = xr.dot(counts.homogeneous, weights).where(weights.sum("group") == 1)
            found["homogeneous"] = alike / counts.precincts.where(counts.precincts > 0)
        found = found.rename(pool="group").assign_coords(group=list(groups))
        return tidy(found, ["place", "group"]).dropna(subset="mean")

    def _counts(self, chosen: Mapping[str, str]) -> xr.Dataset:
        """Draws of each group's `yes` votes and its `voters`, which add up over any pool."""
        if self.has("calibration"):
            survey = self.estimates.sel(calibration=chosen["calibration"], drop=True)
            share = 1 - survey.share if chosen.get("answer") == "no" else survey.share
            return xr.Dataset({"yes": share * survey.voters, "voters": survey.voters})
        contest, choice = {"contest": chosen["contest"]}, chosen["choice"]
        among = [choice, chosen["versus"]] if "versus" in chosen else self.labels("choice", chosen)
        estimates = self.estimates.sel(contest)
        people = estimates.share * estimates.people
        return xr.Dataset(
            {
                "yes": people.sel(choice=choice, drop=True),
                "voters": people.sel(choice=among).sum("choice"),
                "homogeneous": self.results["homogeneous"]["precincts"].sel(contest),
                "precincts": self.results["counts"]["precincts"].sel(contest),
            }
        )
