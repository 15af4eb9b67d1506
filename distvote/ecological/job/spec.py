"""The keys of an `ecological` job file."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from distvote.ecological.methods.precincts import MAX_CHOICES, MAX_GROUPS
from distvote.ecological.methods.rxc import PRIOR_RATE, PRIOR_SHAPE
from distvote.ecological.methods.simple import HOMOGENEOUS_SHARE
from distvote.errors import InputError
from distvote.jobs.spec import ONE_OR_MORE, JobSpec, Name, Section, Source
from distvote.readers.districts import Geography
from distvote.readers.spelling import fold

MAX_CONTESTS = 200

Columns = Annotated[list[Name], ONE_OR_MORE, Field(min_length=1)]
"""One column, or several."""


class PrecinctsSection(Section):
    path: Source
    """One row per precinct."""
    groups: dict[Name, Columns] = Field(min_length=1, max_length=MAX_GROUPS)
    """Each group's name, and the column that counts it (or a list of columns to add up)."""
    total: Name | None = None
    """The column of all people who could choose. The default is the sum of the groups."""
    district: Name | None = None
    """The column of districts, each fitted by itself. Without it the file is one district."""
    state: Name | None = None
    """The state of districts that are bare numbers."""
    id: Columns | None = None
    """The column or columns that name each precinct. The default is its row number."""


class ContestSection(Section):
    name: Name
    """The contest's label in results."""
    choices: dict[Name, Columns] = Field(min_length=1, max_length=MAX_CHOICES)
    """Each choice's name, and the column of its votes (or a list of columns to add up)."""
    path: Source | None = None
    """The contest's own file, which also has the columns that `[precincts]` names."""


class ModelSection(Section):
    shape: float = Field(default=PRIOR_SHAPE, ge=0.1, le=1000)
    """Of the Gamma prior on each Dirichlet parameter."""
    rate: float = Field(default=PRIOR_RATE, ge=0.001, le=100)
    """Of the same prior."""
    homogeneous: float = Field(default=HOMOGENEOUS_SHARE, gt=0.5, le=1)
    """The share of a precinct that makes it homogeneous."""


class EcologicalSpec(JobSpec):
    kind: Literal["ecological"]
    geography: Geography = "congress"
    """What the district column holds. `custom` keeps its text, for counties or wards."""
    precincts: PrecinctsSection
    """The people in each precinct, by group."""
    contests: list[ContestSection] = Field(min_length=1, max_length=MAX_CONTESTS)
    """The votes in each precinct, by choice."""
    model: ModelSection = ModelSection()
    """The prior, and the simple estimators' settings."""

    @model_validator(mode="after")
    def _nothing_twice(self) -> Self:
        lists = {"contests": [contest.name for contest in self.contests]}
        lists["precincts.groups"] = _flatten(self.precincts.groups)
        lists |= {f"the choices of {c.name!r}": _flatten(c.choices) for c in self.contests}
        for where, names in lists.items():
            folded = [fold(name) for name in names]
            for name in names:
                if folded.count(fold(name)) > 1:
                    raise InputError(f"{name!r} comes twice in {where}.", "Name each once.")
        return self


def _flatten(columns: dict[str, list[str]]) -> list[str]:
    return [column for listed in columns.values() for column in listed]
