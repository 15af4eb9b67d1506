"""The `change` command."""

from typing import Annotated

import typer

from distvote.commands.options import By, Interval, Output, Where, parse_where, split_names
from distvote.errors import InputError
lazy from distvote import api, vote_by_race
lazy from distvote.commands.output import warn_if_unconverged, write_table
lazy from distvote.inference.summary import summarize
lazy from distvote.vote_by_race.job.tables import rows
lazy from distvote.vote_by_race.methods.constraints import group_variable


def change(
    earlier: Annotated[str, typer.Argument(metavar="EARLIER", help="A vote-by-race store.")],
    later: Annotated[str, typer.Argument(metavar="LATER", help="That of a later election.")],
    by: By = None,
    where: Where = None,
    redrawn: Annotated[
        str | None,
        typer.Option(metavar="PLACES", help="Leave out, as in NC,PA-07. Default: known redraws."),
    ] = None,
    interval: Interval = 0.8,
    output: Output = None,
) -> None:
    """Print how groups' shares changed between two elections, where the lines held."""
    stores = {address: api.open(address) for address in (earlier, later)}
    for address, results in stores.items():
        if results.attrs["kind"] != "vote-by-race":
            raise InputError(f"{address} is no vote-by-race store.", "Try `distvote compare`.")
    names = ["district", group_variable(stores[later])] if by is None else split_names(*by)
    left_out = None if redrawn is None else split_names(redrawn)
    draws = vote_by_race.change(
        stores[earlier], stores[later], names, parse_where(where), redrawn=left_out
    )
    write_table(rows(summarize(draws, interval), names), output)
    for results in stores.values():
        warn_if_unconverged(results)
