"""From DuckDB's values to plain ones."""

import datetime
import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from halo_format._text.columns.column import MAX_DIGITS
from halo_format._values.plain import convert

Reader = Callable[[Any], Any]


def reader(sql_type: Any, long_scales: list[int]) -> Reader:
    """For the cells of one column."""
    if str(sql_type) == "JSON":
        return lambda cell: None if cell is None else convert(json.loads(cell))
    if sql_type.id == "list":
        item = reader(sql_type.child, long_scales)
        return lambda cell: cell and [item(each) for each in cell]
    if sql_type.id == "struct" and all(name for name, _ in sql_type.children):
        fields = {name: reader(each, long_scales) for name, each in sql_type.children}
        return lambda cell: cell and {name: fields[name](each) for name, each in cell.items()}
    if sql_type.id == "decimal":
        (_, width), (_, scale) = sql_type.children
        if width == MAX_DIGITS and scale in long_scales:
            # The last zeros of `1767000000.000100` count.
            return lambda cell: None if cell is None else f"{cell:f}"
        return lambda cell: None if cell is None else _decimal(cell)
    if sql_type.id.startswith("timestamp"):
        return lambda cell: cell and _moment(cell)
    return convert


def _decimal(number: Decimal) -> int | float | str:
    """Text, where a float would lose a digit."""
    if number == int(number):
        return int(number)
    return float(number) if Decimal(repr(float(number))) == number else f"{number:f}".rstrip("0")


def _moment(moment: datetime.datetime) -> str:
    text = moment.replace(tzinfo=None).isoformat()
    return (text.removesuffix("000") if moment.microsecond else text) + "Z" * bool(moment.tzinfo)
