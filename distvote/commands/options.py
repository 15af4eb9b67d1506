"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from distvote.errors import InputError

JobFile = Annotated[Path, typer.Argument(metavar="JOB", help="A TOML job file.")]
StoreUrl = Annotated[str, typer.Argument(metavar="STORE", help="A store's folder or URL.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override one key of the job."),
]
Refit = Annotated[bool, typer.Option("--refit", help="Allow discarding draws.")]
By = Annotated[list[str] | None, typer.Option(help="What to group by, as in state,race.")]
Where = Annotated[
    list[str] | None, typer.Option(metavar="NAME=A,B", help="Keep only these labels.")
]
Interval = Annotated[float, typer.Option(help="The central interval's probability.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="A file, in place of standard output.")
]


def split_names(*lists: str) -> list[str]:
    return [name.strip() for name in ",".join(lists).split(",") if name.strip()]


def parse_where(conditions: list[str] | None) -> dict[str, list[str]]:
    labels: dict[str, list[str]] = {}
    for condition in conditions or []:
        name, equals, values = condition.partition("=")
        if not equals:
            raise InputError(
                f"Cannot read --where {condition}.", "Write NAME=LABEL, as in state=WI."
            )
        labels.setdefault(name.strip(), []).extend(split_names(values))
    return labels
