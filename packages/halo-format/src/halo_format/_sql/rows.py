"""A query's result."""

from dataclasses import dataclass, field
from typing import Any

from halo_format._text.readers.grid import column_names


@dataclass
class Rows:
    sql: str
    start: int
    stop: int | None
    is_for_reply: bool
    """If so, the rows that no reply has room for are only counted."""
    columns: list[str] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    unkept: int = 0
    notes: tuple[str, ...] = ()

    def ref_from(self, index: int) -> str:
        """The ref that continues from one of these rows."""
        return f"{self.sql} | [{self.start + index}:{'' if self.stop is None else self.stop}]"

    def objects(self) -> list[dict[str, Any]]:
        names = column_names(self.columns, len(self.columns))
        return [dict(zip(names, row, strict=True)) for row in self.rows]
