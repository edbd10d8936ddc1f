"""A column, once its type is decided."""

from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal[
    "text", "boolean", "integer", "decimal", "float", "date", "timestamp", "instant", "unclear"
]

SHORT_DIGITS = 15
"""A float holds any number of this many digits exactly."""
MAX_DIGITS = 38
"""The most that SQL computes with exactly."""


@dataclass(frozen=True)
class Doubt:
    """Why a column has no one reading."""

    gist: str
    """For a map."""
    cell: Any
    reason: str
    """Follows the cell in a sentence."""
    remedy: str
    """SQL that reads the column, with `{}` in place of its name."""


@dataclass(frozen=True)
class Column:
    kind: Kind
    values: list[Any]
    """Plain values. Times are ISO 8601 text, and instants are in UTC."""
    scale: int = 0
    """A decimal's digits after the point."""
    is_long: bool = False
    """Whether a number has more digits than a float holds. Such decimals are given as text."""
    unit: str = ""
    doubt: Doubt | None = None

    @property
    def label(self) -> str:
        """What a map calls the type."""
        if self.doubt:
            return f"string ({self.doubt.gist})"
        name = {"text": "string", "integer": "number", "float": "number"}.get(self.kind, self.kind)
        return f"{name} in {self.unit}" if self.unit else name
