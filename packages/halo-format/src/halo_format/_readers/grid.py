"""A table of text cells, and the types that its columns turn out to have."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any, cast

import orjson

from halo_format._readers.reading import EXACT_LENGTH, Reading

Row = list[str]

_MISSING = frozenset(["", "NULL", "null", "None", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "\\N"])
"""Null among numbers or booleans. Among text, `NA` is Namibia."""
_BOOLEANS = {
    spell(word): word == "true"
    for word in ("true", "false")
    for spell in (str.lower, str.upper, str.title)
}
# With no leading zero or plus sign, which mark a code or a telephone number.
_NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_NUMBER_CHARACTERS = b"0123456789.,-+eE nul"
_AS_JSON = dict.fromkeys(_MISSING, "null")
_SIZE_OF_CELL = 8


class ReadAgain(Exception):
    """A grid's batches so far were parsed wrongly, and asking again will give the right ones."""


@dataclass
class Grid:
    """Rows that are parsed as they are asked for, so that a query keeps only its own columns."""

    headings: Row
    batches: Callable[[], Iterable[list[Row]]]
    """Rows may be of any length."""
    reading: Reading
    nulls: frozenset[str] = frozenset([""])
    """The cells that are null in a column of text."""

    def cells(self, wanted: Callable[[str], bool]) -> tuple[int, dict[str, list[Any] | None]]:
        """The number of rows, and every column's name. Those that are wanted have their cells."""
        try:
            return self._gather(wanted)
        except ReadAgain:
            return self._gather(wanted)

    def typed(self, cells: list[str | None]) -> list[Any]:
        texts = cells if None not in cells else [cell or "" for cell in cells]
        return typed(cast(Row, texts), self.reading, self.nulls)

    def objects(self) -> list[dict[str, Any]]:
        _, cells = self.cells(lambda name: True)
        columns = [self.typed(each or []) for each in cells.values()]
        objects = []
        for at, row in enumerate(zip(*columns, strict=True)):
            if not at % 4096:
                self.reading.spend(0)
            objects.append(dict(zip(cells, row, strict=True)))
        return objects

    def _gather(self, wanted: Callable[[str], bool]) -> tuple[int, dict[str, list[Any] | None]]:
        columns: dict[str, list[Any] | None] = {}
        count = 0
        for rows in chain([[]], self.batches()):
            width = max(len(self.headings), max(map(len, rows), default=0))
            for name in column_names(self.headings, width) if width > len(columns) else ():
                if name not in columns:
                    self.reading.spend(_SIZE_OF_CELL * count)
                    columns[name] = [None] * count if wanted(name) else None
            for at, cells in enumerate(columns.values()):
                if cells is not None:
                    self.reading.spend(_SIZE_OF_CELL * len(rows))
                    cells += _cells_at(rows, at)
            count += len(rows)
        return count, columns


def grid_of(headings: Row, rows: list[Row], reading: Reading, *nulls: str) -> Grid:
    """A grid of rows that are in memory already."""
    return Grid(headings, lambda: [rows], reading, frozenset(["", *nulls]))


def grid_of_records(records: list[dict[str, str]], reading: Reading) -> Grid:
    names = list(dict.fromkeys(chain.from_iterable(records)))
    rows = []
    for record in records:
        reading.spend(_SIZE_OF_CELL * len(names))
        rows.append([record.get(name, "") for name in names])
    return grid_of(names, rows, reading)


def column_names(headings: Sequence[str], width: int) -> list[str]:
    """A name for every column. One that is blank or repeated is named after its position."""
    names: dict[str, None] = {}
    for number in range(1, width + 1):
        name = (headings[number - 1] if number <= len(headings) else "") or f"column_{number}"
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    return list(names)


def typed(cells: list[str], reading: Reading, nulls: frozenset[str] = frozenset([""])) -> list[Any]:
    """Numbers or booleans if every cell is one, or is missing; otherwise text throughout."""
    reading.spend(0)
    first = next((bare for cell in cells if (bare := cell.strip()) not in _MISSING), "")
    if _NUMBER.fullmatch(first) and (numbers := _short_numbers(cells)) is not None:
        return numbers
    if first in _BOOLEANS or _NUMBER.fullmatch(first):
        with contextlib.suppress(KeyError):
            return list(_converted(cells, first in _BOOLEANS, reading))
    return cells if nulls.isdisjoint(cells) else [None if c in nulls else c for c in cells]


def _cells_at(rows: list[Row], at: int) -> list[str | None]:
    try:
        return list(map(itemgetter(at), rows))
    except IndexError:
        return [row[at] if at < len(row) else None for row in rows]


def _short_numbers(cells: list[str]) -> list[Any] | None:
    """The usual column of numbers, read in one step as the JSON that it is."""
    if max(map(len, cells)) > EXACT_LENGTH:
        return None
    joined = ",".join(map(_AS_JSON.get, cells, cells)).encode(errors="replace")
    if joined.translate(None, _NUMBER_CHARACTERS):
        return None
    try:
        numbers: list[Any] = orjson.loads(b"[%b]" % joined)
    except orjson.JSONDecodeError:
        return None
    return numbers if len(numbers) == len(cells) else None


def _converted(cells: list[str], are_booleans: bool, reading: Reading) -> Iterator[Any]:
    """Raises `KeyError` at a cell of another type."""
    # Notes on rounding count only if the whole column is numbers.
    trial = Reading()
    for at, cell in enumerate(map(str.strip, cells)):
        if not at % 4096:
            reading.spend(0)
        if cell in _MISSING:
            yield None
        elif are_booleans:
            yield _BOOLEANS[cell]
        elif _NUMBER.fullmatch(cell) and not isinstance(number := trial.number(cell), str):
            yield number
        else:
            raise KeyError(cell)
    for doubt in trial.notes:
        reading.note(doubt)
