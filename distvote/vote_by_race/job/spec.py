"""The keys of a vote-by-race job file."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from distvote.jobs.spec import ONE_OR_MORE, JobSpec, Section, Source
from distvote.readers.categories import DEFAULT_LABELS, LABELS_WITH_ASIAN, Variable, age_range
from distvote.readers.districts import Geography
from distvote.readers.spelling import as_text, fold, listing

RESERVED_NAMES = frozenset(
    {"district", "chain", "draw", "calibration", "turnout", "voted", "outcome", "reference"}
    | {"weight", "share", "se", "count", "result", "year", "adults", "voters"}
    | {"target", "target_table", "predictor", "term", "other_term", "level", "effect", "versus"}
    | {"mean", "sd", "lower", "upper", "respondents", "electorate", "tiny", "fixed", "scale"}
)
"""Names that the store and the cleaned tables use for something else."""
LEGISLATIVE_LEVELS = ("state", "division", "region")


def _spelled(value: Any) -> Any:
    return as_text(value) if isinstance(value, int | float) else value


Label = Annotated[str, BeforeValidator(_spelled), StringConstraints(strip_whitespace=True)]
Labels = Annotated[tuple[Label, ...], ONE_OR_MORE, Field(min_length=1)]
Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]
Files = Annotated[tuple[Source, ...], ONE_OR_MORE, Field(min_length=1)]
Year = Annotated[int, Field(ge=1788, le=2200)]


class Outcome(Section):
    column: str
    """The survey's column of answers."""
    yes: Labels
    """The answers whose share is estimated."""
    no: Labels
    """The answers on the other side. Any other answer is left out of the vote model."""

    @model_validator(mode="after")
    def _sides_differ(self) -> Self:
        if both := set(map(fold, self.yes)) & set(map(fold, self.no)):
            raise ValueError(f"{listing(sorted(both))} is under both yes and no")
        return self


class SurveySection(Section):
    path: Source
    """One row per respondent."""
    outcome: Outcome
    """The question, and the answers on each side."""
    turnout: str | None = None
    """The column that says who voted. The default is the voter-file match."""
    all_voters: bool = False
    """True for a poll of voters alone. Every group in a district then has the same turnout."""
    weight: str | None = None
    """The column of weights, which only the direct estimator uses."""
    columns: dict[str, str] = Field(default_factory=dict)
    """The column of `district`, `hispanic` or a cell variable, where its name is unusual."""

    @model_validator(mode="after")
    def _one_source_of_turnout(self) -> Self:
        if self.all_voters and self.turnout:
            raise ValueError("give either turnout or all_voters, not both")
        return self


class PopulationSection(Section):
    joint: Files
    """Adults by district and some cell variables. It defines the districts. A list is averaged."""
    margins: Annotated[tuple[Files, ...], ONE_OR_MORE] = ()
    """One table for each other cell variable. A list within the list is averaged."""
    overlap: Literal["hispanic"] | None = None
    """`hispanic` if the race table counts Hispanic adults under their race as well."""
    citizens: Files | None = None
    """Adult citizens by district and race. Only they can then be voters."""
    columns: dict[str, str] = Field(default_factory=dict)
    """The column of `district`, `count`, `hispanic` or a cell variable, if its name is unusual."""
    formulas: dict[str, str] = Field(default_factory=dict)
    """The right-hand side of the model for an added variable, or for `voted`."""
    tolerances: dict[str, Annotated[float, Field(ge=0, le=2)]] = Field(default_factory=dict)
    """How far, in L1 distance, that model may miss a district's margin."""


class Turnout(Section):
    votes: str
    """The column of all votes cast."""
    adults: str | None = None
    """The column of the voting-age population. The default is the joint table's total."""


class ResultsSection(Section):
    path: Source
    """One row per district."""
    yes: str
    """The column of votes for the outcome's `yes` side."""
    no: str
    """The column of votes for its `no` side."""
    turnout: Turnout | None = None
    """The columns that give each district's turnout. Without them it is the survey's."""
    district: str | None = None
    """The column of districts, if its name is unusual."""
    year: Year | None = None
    """The year to take from a file of several. The default is the job's."""


class ReferenceSection(ResultsSection):
    outcome: Outcome
    """A second question of the survey, whose results are known."""


class TargetSection(Section):
    path: Source
    """One row per group whose share is known."""
    share: str = "share"
    """The column of shares."""
    se: Annotated[float, Field(ge=0, lt=0.5, strict=True)] | str
    """Their standard error, as a proportion: a number or a column. 0 makes the targets exact."""
    by: Annotated[tuple[str, ...], ONE_OR_MORE] | None = None
    """The cell variables and levels that define a group. The default is all that the table has."""


class CellsSection(Section):
    variables: Annotated[tuple[Name, ...], Field(min_length=1, max_length=12)] | None = None
    """The default is race, educ, age and sex, and any other variable under `labels`."""
    asian: bool = False
    """True makes Asian a fifth racial group."""
    labels: dict[Name, Labels] = Field(default_factory=dict)
    """The cells of a new variable, or other cells for a default one."""
    recode: dict[Name, dict[str, Label]] = Field(default_factory=dict)
    """By variable, the cell of each label that distvote does not know. "" leaves it out."""

    def resolved(self) -> dict[str, Variable]:
        """The cell variables in the store's order: the default ones first, then by name."""
        labels = DEFAULT_LABELS | ({"race": LABELS_WITH_ASIAN} if self.asian else {}) | self.labels
        order = [*DEFAULT_LABELS, *sorted(set(labels) - set(DEFAULT_LABELS))]
        return {
            name: Variable(name, labels[name], self.recode.get(name, {}))
            for name in order
            if self.variables is None or name in self.variables
        }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        variables = self.resolved()
        for name in self.variables or ():
            if name not in variables:
                raise ValueError(f"{name} is not a default variable, so it needs labels.{name}")
        for name in [*self.labels, *self.recode, *(["race"] if self.asian else [])]:
            if name not in variables:
                raise ValueError(f"{name} is not among the variables, {listing(variables)}")
        if self.asian and "race" in self.labels:
            raise ValueError("give either asian or labels.race, not both")
        for variable in variables.values():
            _check_variable(variable)
        return self


def _check_variable(variable: Variable) -> None:
    name, labels = variable.name, [fold(label) for label in variable.labels]
    if name in RESERVED_NAMES or name in LEGISLATIVE_LEVELS:
        raise ValueError(f"a variable cannot be called {name}")
    if len(set(labels)) < max(len(labels), 2) or None in map(as_text, variable.labels):
        raise ValueError(f"labels.{name} needs two or more labels, all different and none blank")
    for old, new in variable.recode.items():
        if new and fold(new) not in labels:
            raise ValueError(
                f"recode.{name} maps {old!r} to {new!r}, which is none of "
                f"{listing(variable.labels)}"
            )
    bands = sorted(filter(None, map(age_range, variable.labels))) if name == "age" else []
    if any(younger[1] >= older[0] for younger, older in pairwise(bands)):
        raise ValueError("the bands of labels.age overlap")


class DistrictsSection(Section):
    state: str | None = None
    """The state of bare district numbers, in files with no state column."""
    levels: tuple[Name, ...] = ()
    """For a custom geography: the joint table's columns of nested areas, largest first."""
    groups: str | dict[str, Labels] | None = None
    """Whose respondents build each district's population: a level, or named lists of its members.

    The default is `division`, and everyone for a custom geography.
    """


class ModelSection(Section):
    formula: str | None = None
    """The right-hand side of the vote model. The default is the paper's, on the job's cells."""
    coefficient_sd: float = Field(default=1.0, gt=0)
    """The standard deviation of the normal prior on coefficients."""
    scale_sd: float = Field(default=1.0, gt=0)
    """That of the half-normal prior on the scales of varying effects."""
    covariates: Source | None = None
    """One row per district, with numeric columns that the formula can name."""
    prior_only: bool = False
    """True ignores the answers, for a prior predictive check."""


class VoteByRaceSpec(JobSpec):
    kind: Literal["vote-by-race"] = "vote-by-race"
    year: Year | None = None
    """The survey's year: it picks rows from a file of several, and turns birth years into ages."""
    geography: Geography = "congress"
    """What the districts are. With `custom`, their labels are the joint table's own."""
    universe: Literal["voters", "adults"] = "voters"
    """Whose opinion is estimated. A job with results is about voters."""
    survey: SurveySection
    """The respondents and their answers."""
    population: PopulationSection
    """The Census tables."""
    results: ResultsSection | None = None
    """The outcome's known result in each district."""
    reference: ReferenceSection | None = None
    """Another outcome with known results, whose corrections carry over."""
    targets: tuple[TargetSection, ...] = ()
    """Known shares of groups, such as an exit poll's."""
    cells: CellsSection = CellsSection()
    """The demographic cells."""
    districts: DistrictsSection = DistrictsSection()
    """The areas above the districts."""
    model: ModelSection = ModelSection()
    """The vote model's formula and priors."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        variables, levels = list(self.cells.resolved()), self.districts.levels
        if self.results and self.universe == "adults":
            raise ValueError('[results] counts voters, so universe cannot be "adults"')
        if self.results and self.reference:
            raise ValueError("[reference] stands in for unknown results, so give it or [results]")
        if levels and self.geography != "custom":
            raise ValueError('districts.levels needs geography = "custom"')
        for position, level in enumerate(levels):
            if level in (*RESERVED_NAMES, *variables, *levels[:position]):
                raise ValueError(f"districts.levels cannot have {level}: that name is taken")
        for key, given, others in [
            ("survey.columns", self.survey.columns, []),
            ("population.columns", self.population.columns, ["count"]),
        ]:
            valid = ["district", *others, "hispanic", *variables]
            if unknown := [name for name in given if name not in valid]:
                raise ValueError(f"{key} has {unknown[0]!r}, which is none of {listing(valid)}")
        return self
