"""The account of an input's rows, so that none is dropped unnoticed."""

from dataclasses import dataclass, field


@dataclass
class RowCounts:
    """Rows read, left out by reason, and kept but changed by rule."""

    source: str
    read: int
    left_out: dict[str, int] = field(default_factory=dict)
    adjusted: dict[str, int] = field(default_factory=dict)

    @property
    def used(self) -> int:
        return self.read - sum(self.left_out.values())
