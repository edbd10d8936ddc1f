"""A last row that is labelled as a total, and is the sum of the rows above it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from halo_format._columns import Column, column_of_values
from halo_format._columns.numbers import FIGURE

_Key = TypeVar("_Key")

TOTAL_NOTE = "The last row is a total of the others, and is left out."
_LABEL = re.compile(
    r"(?i)[\s*_]*(grand |sub-?)?(totals?|totale|totalt|totaal|sum|summe|summa|suma|somme"
    r"|gesamt(summe)?|insgesamt|итого|合计|合計)(?![^\W_])"
)
_LONGEST = 60
_MAX_ROUNDING = 5
"""In units of a decimal's last place, since a spreadsheet adds before it rounds."""


def ends_in_total(rows: Sequence[Any]) -> bool:
    """Whether the last of these objects or arrays is a total of the others."""
    keys = summed_keys(_by_key(rows[-1])) if len(rows) > 1 else []
    return ends_in_sum(([_by_key(row).get(key) for row in rows] for key in keys), column_of_values)


def is_labelled_total(row: Any) -> bool:
    cells = _by_key(row).values()
    return any(type(cell) is str and _LABEL.match(cell[:_LONGEST]) for cell in cells)


def summed_keys(row: Mapping[_Key, Any]) -> list[_Key]:
    """If the row is labelled as a total, the keys of its figures."""
    return [key for key, cell in row.items() if _is_figure(cell)] if is_labelled_total(row) else []


def ends_in_sum(columns: Iterable[list[Any]], typed: Callable[[list[Any]], Column]) -> bool:
    """Whether in any of the columns the last cell is the sum. Another's may be an average."""
    for cells in columns:
        column = typed(cells)
        *above, last = column.values
        is_whole = column.kind == "text" and all(each.isdecimal() for each in cells if each)
        if not last or not (is_whole or column.kind in ("integer", "decimal", "float")):
            continue
        total = Decimal(str(last))
        gap = abs(sum(Decimal(str(each)) for each in above if each) - total)
        rounding = Decimal(min(len(above) // 2, _MAX_ROUNDING)).scaleb(-column.scale)
        allowed = {"decimal": rounding * (column.scale > 1), "float": abs(total).scaleb(-12)}
        if gap <= allowed.get(column.kind, 0):
            return True
    return False


def _by_key(row: Any) -> Mapping[Any, Any]:
    if isinstance(row, dict):
        return row
    return dict(enumerate(row)) if isinstance(row, (list, tuple)) else {}


def _is_figure(cell: Any) -> bool:
    if type(cell) is str:
        return len(cell) <= _LONGEST and FIGURE.fullmatch(cell.strip()) is not None
    return type(cell) in (int, float)
