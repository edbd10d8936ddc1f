"""The table that a ref stands for. Only the columns that the query names are kept."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from halo_format._errors import HaloError, InvalidRef, WrongKind
from halo_format._query.budget import Budget
from halo_format._query.evaluate import evaluate
from halo_format._query.paths import Maps
from halo_format._query.syntax import parse
from halo_format._sql.members import members_table
from halo_format._sql.spelling import steps_of
from halo_format._sql.tokens import MEMBERS, first_ref
from halo_format._text.columns import Column, column_of_values
from halo_format._text.columns.totals import (
    NO_TOTAL_NOTE,
    TOTAL_NOTE,
    keys_to_check,
    total_rows,
    without,
)
from halo_format._text.readers.grid import Grid, column_names
from halo_format._values.headings import ROW_KEYS, headings_of
from halo_format._values.names import clip, step
from halo_format._values.plain import parse_losslessly, split_lines
from halo_format._values.stored import MISSING, all_pieces, item_of, kind, load, member_of, settled

Wanted = Callable[[str], bool]

_ROWS_OF = re.compile(rf"(.+)\.({'|'.join(ROW_KEYS)})(?:\[[-0-9:*]*\])?", re.DOTALL)
_PAGES = re.compile(r"pages\((.*)\)", re.DOTALL)
LONE_COLUMN = "value"


@dataclass(frozen=True)
class Table:
    ref: str
    names: list[str]
    """Of all its columns, kept or not."""
    columns: dict[str, Column | list[Any]]
    """A text's table has its types already. Any other has JSON values."""
    length: int


class TableLoader:
    def __init__(self, maps: Maps, budget: Budget, notes: dict[str, None]) -> None:
        self._maps, self._budget, self._notes = maps, budget, notes

    def value(self, ref: str, *, keeps_grid: bool = False) -> Any:
        # A model may put a whole ref in the double quotes of an SQL name.
        if (
            re.fullmatch(r'"[^"]*"', ref)
            and not self._maps.has(ref[1:-1])
            and re.search(r"[.(]", ref)
        ):
            ref = ref[1:-1]
        result = evaluate(parse(ref), self._maps, self._budget, keeps_grid=keeps_grid)
        self._notes.update(dict.fromkeys(result.notes))
        return result.value

    def table(self, ref: str, wanted: Wanted) -> Table:
        if MEMBERS.match(ref):
            return self._members(ref, wanted)
        value = self.value(ref, keeps_grid=True)
        if isinstance(value, Grid):
            length, names, columns = value.columns(wanted)
            self._notes.update(dict.fromkeys(value.reading.notes))
            return Table(ref, names, dict(columns), length)
        if kind(value) == "string":
            return self._lines(ref, load(value))
        if kind(value) == "array":
            return self._rows(ref, value, self._headings_beside(ref), wanted)
        if kind(value) == "object":
            value = settled(value)
            if headings := _headings(value):
                for key in ROW_KEYS:
                    if (rows := member_of(value, key)) is not MISSING and kind(rows) == "array":
                        return self._rows(ref, rows, headings, wanted)
            raise _not_a_table(ref, value)
        reasons = " ".join(self._notes)
        raise WrongKind(
            f"{clip(ref, 80)} is {kind(value)}, not an array or a text. {reasons}".strip()
        )

    def _members(self, ref: str, wanted: Wanted) -> Table:
        """`json_each(m1.versions)` or `json_tree(m1)`, each with an optional path."""
        function, _, arguments = ref.removesuffix(")").partition("(")
        inner = first_ref(arguments.strip())
        path = arguments.strip().removeprefix(inner).strip(", '\n") or "$"
        if (steps := steps_of(path)) is None:
            raise InvalidRef(f"Write the path as part of the ref: {function}({inner}.key).")
        value = load(self.value(inner + "".join(map(step, steps))))
        value = parse_losslessly(value) if isinstance(value, str) else value
        cells = members_table(value, path, function.lower() == "json_tree", self._budget)
        kept = {name: each for name, each in cells.items() if wanted(name)}
        return Table(ref, list(cells), dict(kept), len(cells["key"]))

    def _headings_beside(self, ref: str) -> list[str]:
        """The rows of `m1.rows` are named by `m1.columns`."""
        paged = _PAGES.fullmatch(ref)
        if not (rows_of := _ROWS_OF.fullmatch(paged[1] if paged else ref)) or "[?" in ref:
            return []
        try:
            parent = evaluate(parse(rows_of[1]), self._maps, self._budget).value
        except HaloError:
            return []
        return _headings(settled(parent)) if kind(parent) == "object" else []

    def _lines(self, ref: str, text: str) -> Table:
        lines = split_lines(text)
        self._budget.build(len(text) + 16 * len(lines))
        columns = {
            "line": Column("integer", [*range(1, len(lines) + 1)]),
            "text": Column("text", lines),
        }
        return Table(ref, list(columns), dict(columns), len(lines))

    def _rows(self, ref: str, array: Any, headings: list[str], wanted: Wanted) -> Table:
        names: dict[str | int, str] = {}
        """Of the columns, by an object's key or an array's index."""
        cells: dict[str | int, list[Any]] = {}
        length = 0
        array = settled(array)
        checked = keys_to_check(_as_object(load(item_of(array, -1)))) if len(array) > 1 else []

        def add_columns(keys: Any) -> None:
            for key in keys:
                if key not in names:
                    is_named = isinstance(key, int) and key < len(headings)
                    names[key] = (
                        headings[key] if is_named else key if isinstance(key, str) else f"c{key}"
                    )
                    if wanted(names[key]) or key in checked:
                        self._budget.build(8 * length)
                        cells[key] = [None] * length

        if headings and (not len(array) or kind(item_of(array, 0)) == "array"):
            add_columns(range(len(headings)))
        for piece in all_pieces(array):
            # A stored member always comes in a piece of its own.
            rows = piece if len(piece) != 1 else [load(piece[0])]
            types = set(map(type, rows))
            if types == {list}:
                add_columns(range(max(map(len, rows))))
            else:
                rows = rows if types == {dict} else [*map(_as_object, rows)]
                if not set().union(*rows) <= names.keys():
                    add_columns(chain.from_iterable(rows))
            self._budget.build(8 * len(rows) * len(cells))
            for key, column in cells.items():
                column += _cells_at(rows, key)
            length += len(rows)
        totals = total_rows([cells[key] for key in checked], column_of_values)
        if checked:
            self._notes[TOTAL_NOTE if totals else NO_TOTAL_NOTE] = None
            length -= len(totals)
            cells = {key: without(values, totals) for key, values in cells.items()}
        return Table(ref, list(names.values()), {names[k]: cells[k] for k in cells}, length)


def _headings(members: Any) -> list[str]:
    headings = headings_of(
        lambda key: None if (found := member_of(members, key)) is MISSING else load(found)
    )
    return column_names(headings, len(headings))


def _as_object(row: Any) -> dict[Any, Any]:
    if isinstance(row, list):
        return dict(enumerate(row))
    return row if isinstance(row, dict) else {} if row is None else {LONE_COLUMN: row}


def _cells_at(rows: list[Any], key: str | int) -> list[Any]:
    try:
        return list(map(itemgetter(key), rows))
    except (LookupError, TypeError):
        return [_as_object(row).get(key) for row in rows]


def _not_a_table(ref: str, members: Any) -> WrongKind:
    ref = clip(ref, 80)
    keys = members if isinstance(members, dict) else members.keys_near("")
    arrays = [key for key in islice(keys, 40) if kind(member_of(members, key)) == "array"]
    advice = " or ".join(f"FROM {ref}{step(clip(key, 60))}" for key in arrays[:4])
    return WrongKind(
        f"{ref} is an object, and a table is an array. {f'Write {advice}. ' if arrays else ''}For"
        f" its members as rows of (key, value), write FROM json_each({ref})."
    )
