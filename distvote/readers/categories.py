"""Demographic labels as surveys and Census tables spell them, mapped to a job's cells."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from distvote.errors import InputError
from distvote.readers.spelling import fold, listing

DEFAULT_LABELS = {
    "race": ("White", "Black", "Hispanic", "Other"),
    "educ": ("HS or less", "Some college", "4-year", "Post-graduate"),
    "age": ("18-24", "25-34", "35-44", "45-64", "65+"),
    "sex": ("Female", "Male"),
}
LABELS_WITH_ASIAN = ("White", "Black", "Hispanic", "Asian", "Other")

LEFT_OUT = ""
"""What a label maps to when no cell holds it: a child, a refusal, a category the Census lacks."""

_OLDEST = 125

# Each category's other spellings, separated by semicolons.
_SPELLINGS = {
    "race": {
        "White": "white alone; caucasian; anglo; white/caucasian",
        "Black": "black alone; african american; black or african american; "
        "black or african american alone; black/african american",
        "Hispanic": "latino; latina; latinx; latino/a; hispanic or latino; hispanic/latino; "
        "hispanic or latino (of any race)",
        "Asian": "asian alone; asian american; asian or asian american; aapi; "
        "asian/pacific islander; asian or pacific islander",
        "Native American": "american indian; american indian or alaska native; aian; "
        "american indian and alaska native; american indian and alaska native alone",
        "Pacific Islander": "native hawaiian or other pacific islander; nhpi; "
        "native hawaiian and other pacific islander; "
        "native hawaiian and other pacific islander alone",
        "Middle Eastern": "middle eastern or north african; mena",
        "Mixed": "two or more races; two or more; multiracial; mixed race; 2+ races",
        "Some other race": "some other race alone",
        "Other": "all other; all others; others; other race",
    },
    "educ": {
        "No HS": "less than high school; less than hs; no high school; some high school; "
        "less than 9th grade; 9th to 12th grade, no diploma; less than high school graduate",
        "High school graduate": "hs; high school; hs graduate; hs grad; high school diploma; ged; "
        "high school graduate (includes equivalency)",
        "HS or less": "high school or less; high school graduate or less",
        "Some college": "some college, no degree; some college or associate's degree",
        "2-year": "2 year degree; 2 year college degree; associate; associate's; "
        "associate degree; associate's degree",
        "4-year": "4 year degree; 4 year college degree; bachelor's; bachelors; ba; "
        "bachelor's degree",
        "Post-graduate": "post grad; postgrad; postgraduate; postgraduate degree; "
        "graduate degree; advanced degree; graduate or professional degree",
        "Master's degree": "master's; masters",
        "Doctorate": "doctorate degree; phd; professional degree; professional school degree",
    },
    "sex": {
        "Female": "f; woman; women; females",
        "Male": "m; man; men; males",
        "Non-binary": "nonbinary; other; something else; another gender; none; x",
    },
}
# The wider category that holds each narrow one, unless the job gives it a cell of its own.
_PART_OF = {
    "race": dict.fromkeys(
        ["Asian", "Native American", "Pacific Islander", "Middle Eastern", "Mixed"], "Other"
    )
    | {"Some other race": "Other"},
    "educ": {
        "No HS": "HS or less",
        "High school graduate": "HS or less",
        "2-year": "Some college",
        "Master's degree": "Post-graduate",
        "Doctorate": "Post-graduate",
    },
    "sex": {"Non-binary": LEFT_OUT},
}
_CATEGORIES = {
    variable: {
        fold(spelling): category
        for category, others in spellings.items()
        for spelling in (category, *others.split("; "))
    }
    for variable, spellings in _SPELLINGS.items()
}
_NO_ANSWER = re.compile(
    r"skipped|not asked|refused|prefer not to (say|answer)|don't know|not sure|no answer|missing"
)
_NOT_HISPANIC = re.compile(r"[ ,(]*\b(non ?hispanic|not hispanic( or latino)?|nh)\b\)? ?")
_ALL = re.compile(r"(all|both)( (races|ages|sexes|adults|voters|groups|genders))?|overall|total:?")
_AGE_FILLER = re.compile(r"\b(aged?|ages|years?|yrs?|old|of)\b")


def is_no_answer(text: str) -> bool:
    return _NO_ANSWER.fullmatch(fold(text)) is not None


def category(variable: str, text: str) -> str | None:
    """The narrowest race, education level or sex that `text` spells, if it is a known one.

    >>> category("race", "White, non-Hispanic"), category("educ", "Associate's degree")
    ('White', '2-year')
    """
    known, folded = _CATEGORIES.get(variable, {}), fold(text)
    if variable == "race" and folded not in known:
        folded = _NOT_HISPANIC.sub("", folded, count=1)
    return known.get(folded)


def age_range(text: str) -> tuple[float, float] | None:
    """The first and last whole year of an age or a band of ages.

    >>> age_range("18 to 24 years"), age_range("65 and over"), age_range("Under 5"), age_range("40")
    ((18, 24), (65, inf), (0, 4), (40, 40))
    """
    words = " ".join(_AGE_FILLER.sub(" ", fold(text)).split())
    if match := re.fullmatch(r"([0-9]{1,3})(\.[0-9]+)?", words):
        first = last = int(match[1])
    elif match := re.fullmatch(r"([0-9]{1,3})(?: to | and | through | )([0-9]{1,3})", words):
        first, last = int(match[1]), int(match[2])
    elif match := re.fullmatch(r"([0-9]{1,3}) ?(\+|plus|(and|or|&) (over|older|up|above))", words):
        first = last = int(match[1])
        return (first, math.inf) if first <= _OLDEST else None
    elif match := re.fullmatch(r"(?:under|less than|<) ?([0-9]{1,3})", words):
        first, last = 0, int(match[1]) - 1
    else:
        return None
    return (first, last) if first <= last <= _OLDEST else None


@dataclass(frozen=True)
class Variable:
    """One dimension of the cells, and how labels in files map to its own."""

    name: str
    labels: tuple[str, ...]
    recode: Mapping[str, str] = field(default_factory=dict)
    """The job's own mapping, which comes before the known spellings."""

    def cell(self, text: str, whole: bool = False) -> str:
        """The label of the cell that holds `text`, or `LEFT_OUT`.

        With `whole`, `text` must mean all of that cell: a figure for Asian voters is not one
        for Other.

        >>> Variable("educ", DEFAULT_LABELS["educ"]).cell("2-year")
        'Some college'
        """
        own = {fold(label): label for label in self.labels}
        own |= {fold(old): own.get(fold(new), LEFT_OUT) for old, new in self.recode.items()}
        if fold(text) in own:
            return own[fold(text)]
        if is_no_answer(text):
            return LEFT_OUT
        found = self._age_cell(text, whole) if self.name == "age" else self._named(text, own, whole)
        if found is None:
            raise InputError(
                f"is not a known label of {self.name}, whose cells are {listing(self.labels)}",
                f"Correct it, or map it in the job under [cells.recode.{self.name}], "
                'to a cell or to "" to leave it out.',
            )
        return found

    def means_all(self, text: str) -> bool:
        """Whether the label stands for every cell together, as `All races` does."""
        taken = map(fold, [*self.labels, *self.recode])
        return _ALL.fullmatch(fold(text)) is not None and fold(text) not in taken

    def _named(self, text: str, own: Mapping[str, str], whole: bool) -> str | None:
        cells = {category(self.name, spelling): label for spelling, label in own.items()}
        narrow = category(self.name, text)
        if narrow is None or narrow in cells:
            return narrow and cells[narrow]
        wide = _PART_OF[self.name].get(narrow)
        found = LEFT_OUT if wide == LEFT_OUT else wide and cells.get(wide)
        if found and whole:
            raise self._only_part(found)
        return found

    def _age_cell(self, text: str, whole: bool) -> str | None:
        ages = age_range(text)
        bands = {band: label for label in self.labels if (band := age_range(label))}
        if ages is None or not bands:
            return None
        first, last = ages
        if last < min(bands)[0]:
            return LEFT_OUT
        for band, label in bands.items():
            if band[0] <= first and last <= band[1]:
                if whole and ages != band:
                    raise self._only_part(label)
                return label
        raise InputError(
            f"does not fit within one of the age cells {listing(self.labels)}",
            "Set `cells.labels.age` to bands that every file's ages fit within.",
        )

    def _only_part(self, label: str) -> InputError:
        return InputError(
            f"is only part of the {self.name} cell {label!r}",
            f"Remove the row, or give it a cell of its own in `cells.labels.{self.name}`.",
        )
