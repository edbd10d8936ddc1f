"""Results of the form `{"columns": [...], "rows": [[...]]}`, as database servers give them."""

from collections.abc import Callable
from typing import Any

ROW_KEYS = ("rows", "data", "values", "records", "results")
_HEADING_KEYS = ("columns", "column_names", "columnNames", "fields", "headers", "cols")


def headings_of(member: Callable[[str], Any]) -> list[str]:
    """The names of the columns, if there are any. `member` gives an object's member, or `None`."""
    for key in _HEADING_KEYS:
        if isinstance(columns := member(key), list):
            names = [each.get("name") if isinstance(each, dict) else each for each in columns]
            if names and all(isinstance(name, str) for name in names):
                return [str(name) for name in names]
    return []
