"""What a report is made of, and its one HTML file."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from distvote.figures import Chart


@dataclass(frozen=True)
class Panel:
    chart: Chart
    caption: str = ""


@dataclass(frozen=True)
class Table:
    """Rows that a reader can sort and filter. Every cell is text, as it is to be shown."""

    title: str
    labels: Mapping[str, Iterable[Any]]
    numbers: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    """Columns that sort by the number with which each cell starts."""
    note: str = ""

    @property
    def columns(self) -> list[tuple[str, bool]]:
        """Each heading, and whether its column holds numbers."""
        return [(name, False) for name in self.labels] + [(name, True) for name in self.numbers]

    @property
    def rows(self) -> list[list[str]]:
        cells = zip(*self.labels.values(), *self.numbers.values(), strict=True)
        return [["" if pd.isna(cell) else str(cell) for cell in row] for row in cells]


@dataclass(frozen=True)
class Section:
    title: str
    text: Sequence[str] = ()
    panels: Sequence[Panel] = ()
    tables: Sequence[Table] = ()


@dataclass(frozen=True)
class Page:
    title: str
    finding: str
    """The answer, in one sentence of plain words."""
    details: Sequence[str]
    sections: Sequence[Section]
    warnings: Sequence[str] = ()
    """What a reader must know before the finding."""


def render(page: Page) -> str:
    """The page, with a policy that lets it run its own script and fetch nothing."""
    assets = files(__package__) / "assets"
    template, style, script = (
        (assets / name).read_text("utf-8") for name in ("page.html", "page.css", "tables.js")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(template).render(
        page=page,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=version("distvote"),
    )
