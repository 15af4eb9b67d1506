"""The keys that every job file has, and the types that its sections are built from."""

from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    ValidationInfo,
)

from distvote.inference.rounds import MAX_CHAINS, MAX_DRAWS, Sampling


def _locate(value: Any, info: ValidationInfo) -> str | pd.DataFrame:
    if isinstance(value, pd.DataFrame):
        return value
    if not isinstance(value, str | Path):
        raise ValueError("should be a path or a URL")
    if "://" in str(value):
        return str(value)
    return str((info.context or {}).get("folder", Path()) / Path(value).expanduser())


Source = Annotated[
    str | pd.DataFrame,
    PlainValidator(_locate, json_schema_input_type=str),
    PlainSerializer(lambda source: source if isinstance(source, str) else "(DataFrame)"),
]
"""A path relative to the job file, a URL or, from Python, a DataFrame."""
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
ONE_OR_MORE = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
"""Lets a lone value stand for a list of one."""


class Section(BaseModel):
    """A table of a job file. Unknown keys are errors."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class SamplingSection(Section):
    engine: Literal["native", "stan"] = "native"
    """`native` needs no C++ compiler; `stan` needs CmdStan."""
    chains: int = Field(default=4, ge=1, le=MAX_CHAINS)
    """Independent chains for each fit."""
    warmup: int | None = Field(default=None, ge=0, le=MAX_DRAWS)
    """Iterations that each chain discards. The default depends on the model and engine."""
    draws: int | None = Field(default=None, ge=4, le=MAX_DRAWS)
    """Draws kept per chain. If set, sampling stops there, converged or not."""

    def settings(self) -> Sampling:
        return Sampling(**self.model_dump())


class JobSpec(Section):
    kind: str
    """`vote-by-race`, `logisticc` or `ecological`."""
    seed: int = Field(default=0, ge=0)
    """Every unit's seed derives from this and the unit's name."""
    store: Source | None = None
    """Where results go. The default is the job's name plus `.zarr`, in the current folder."""
    sampling: SamplingSection = SamplingSection()
    """How each model is fitted."""
