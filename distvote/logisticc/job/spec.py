"""The keys of a `logisticc` job file."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from distvote.errors import InputError
from distvote.jobs.spec import ONE_OR_MORE, JobSpec, Name, Section, Source
from distvote.logisticc.methods.elections import FIRST_YEAR, LAST_YEAR
from distvote.logisticc.methods.refits import DEFAULT_WINDOW
from distvote.logisticc.methods.variants import Variant, find_variant
from distvote.readers.districts import Geography

MAX_COVARIATES = 30
MAX_WINDOW = 12

Year = Annotated[int, Field(ge=FIRST_YEAR, le=LAST_YEAR)]


class ElectionsSection(Section):
    path: Source
    """One row per seat and year, or MIT Election Lab's returns."""
    state: Name | None = None
    """The state of districts that are bare numbers."""
    term: int | None = Field(None, ge=1, le=10)
    """The years between a seat's elections. The default is the table's commonest gap."""
    redistricted: bool | None = None
    """Whether each decade opens under new lines. The default is true unless the term is 6."""


class NormalPrior(Section):
    mean: float = Field(ge=-10, le=10)
    """The normal prior's mean."""
    sd: float = Field(ge=1e-9, le=10)
    """Its standard deviation."""


class ModelSection(Section):
    covariates: Annotated[list[Name], ONE_OR_MORE] = Field(default=[], max_length=MAX_COVARIATES)
    """Numeric columns of the table, added to every variant."""
    varying: Annotated[list[Name], ONE_OR_MORE] = Field(default=[])
    """Those of `covariates` whose coefficients vary by year, in variants with year effects."""
    priors: dict[Name, NormalPrior] = Field(default={})
    """Coefficients' priors on the logit scale, by covariate."""
    scale_mean: float | None = Field(default=None, ge=0.01, le=2)
    """The mean of the scales' exponential priors. The default is 0.2."""


class NationalVoteSection(Section):
    mean: float = Field(ge=0.2, le=0.8)
    """The Democratic share of the two-party vote in a poll average."""
    sd: float = Field(ge=0, le=0.2)
    """The poll average's error, as a proportion."""


class ForecastSection(Section):
    years: Annotated[list[Year], ONE_OR_MORE] = Field(min_length=1)
    """Each is forecast from earlier elections alone, in place of a held-out forecast."""
    window: int = Field(DEFAULT_WINDOW, ge=2, le=MAX_WINDOW)
    """How many of those elections are fitted."""
    national_vote: NationalVoteSection | None = None
    """A poll average to condition the forecast on."""


class LogisticcSpec(JobSpec):
    kind: Literal["logisticc"]
    geography: Geography = "congress"
    """What the districts are. `custom` keeps their labels as they are."""
    years: tuple[Year, Year] | None = None
    """The first and last election to fit and forecast. Earlier rows supply lags and history."""
    variants: Annotated[list[Name], ONE_OR_MORE] = Field(["default"], min_length=1)
    """The versions of the model to fit."""
    elections: ElectionsSection
    """Past returns, and the candidates of any year to forecast."""
    model: ModelSection = ModelSection()
    """Extra covariates, and priors."""
    forecast: ForecastSection | None = None
    """Forecasts ahead."""
    presidents: dict[Year, Literal["D", "R"]] = Field(default={})
    """The president's party on election day, for years past the built-in table."""

    def chosen_variants(self) -> dict[str, Variant]:
        """The job's variants, with its own covariates and priors."""
        priors = {name: (prior.mean, prior.sd) for name, prior in self.model.priors.items()}
        chosen = {}
        for name in self.variants:
            variant = find_variant(name).extended(self.model.covariates, self.model.varying)
            chosen[name] = replace(
                variant,
                priors={**variant.priors, **priors},
                scale_mean=self.model.scale_mean or variant.scale_mean,
            )
        return chosen

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.years and self.years[0] > self.years[1]:
            raise InputError(f"years is {list(self.years)}.", "Write the earlier year first.")
        try:
            variants = self.chosen_variants().values()
        except InputError as error:
            raise InputError(f"variants: {error.fault}", error.remedy) from None
        covariates = list(dict.fromkeys(name for v in variants for name in v.covariates))
        for key, names, known in [
            ("model.varying", self.model.varying, self.model.covariates),
            ("model.priors", list(self.model.priors), covariates),
        ]:
            if unknown := [name for name in names if name not in known]:
                raise InputError(
                    f"{key} names {unknown[0]!r}, which is not a covariate that it can name.",
                    f"Add it to model.covariates{', or use one of ' * bool(known)}"
                    f"{', '.join(known)}.",
                )
        if self.forecast and self.forecast.national_vote and len(set(self.forecast.years)) > 1:
            raise InputError(
                "forecast.national_vote is one year's poll, and forecast.years has several.",
                "Forecast one year in each job, or leave the poll out.",
            )
        return self
