"""CSV and its relatives, with a comma, tab, semicolon or bar."""

import contextlib
import csv
import io
import re
import threading
from collections.abc import Iterator
from itertools import chain, islice
from operator import itemgetter
from statistics import median_high
from typing import Any

from halo_format._errors import InvalidRef
from halo_format._readers.csv_header import (
    DELIMITERS,
    FIGURE,
    SAMPLE_ROWS,
    filled,
    guess_delimiter,
    is_table,
    sample_of,
)
from halo_format._readers.grid import Grid, ReadAgain, Row
from halo_format._readers.reading import Reading, Unreadable
from halo_format._values.names import preview

_DECLARED = re.compile(r'"?sep=(.)"?\r?\n')
_RULE = re.compile(r"[-:= ]*---[-:= ]*")
_TOTAL = re.compile(r"(?i)\s*((grand |sub)?totals?|sum)\s*:?\s*")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_ID_OR_TIME = re.compile(r"\b(?=[a-f]*[0-9])[0-9a-f]{7,40}\b|[0-9]{2}:[0-9]{2}:[0-9]{2}")
_BATCH = 512
_PIECE = 2**18
_field_limit = threading.Lock()


def looks_like(text: str) -> bool:
    return _DECLARED.match(text) is not None or is_table(text)


def read(
    text: str, reading: Reading, delimiter: str | None = None, header: int | None = None
) -> Grid:
    """Typed columns. `header` is the number of the header's line, or 0 if there is none."""
    table = _Table(text, reading, delimiter, header, "data")
    if table.delimiter == ";" and any(map(_THOUSANDS.fullmatch, chain(*table.first_rows))):
        reading.note("Figures such as 1.234 are read as decimals, not as thousands.")
    if table.headings[1:] and all(name.startswith(" ") for name in table.headings[1:]):
        table.skips_spaces = True
    return Grid([name.strip() for name in table.headings], table.batches, reading)


def read_cells(
    text: str, reading: Reading, delimiter: str | None = None, header: int | None = None
) -> list[dict[str, str | None]]:
    """Rows as objects of strings. Every cell gets a key, whatever the header is like."""
    table = _Table(text, reading, delimiter, header, "csv")
    if any(name != name.strip() for name in table.headings):
        reading.note("The table has spaces around its column names, and csv() keeps them.")
    count, columns = Grid(table.headings, table.batches, reading).cells(lambda name: True)
    objects: list[dict[str, str | None]] = [{} for _ in range(count)]
    for at, (name, cells) in enumerate(columns.items()):
        reading.spend(0)
        for members, cell in zip(objects, cells or (), strict=True):
            if cell is not None or at < len(table.headings):
                members[name] = cell
    return objects


class _Table:
    """Delimited text, with its delimiter and its header found."""

    def __init__(
        self, text: str, reading: Reading, delimiter: str | None, header: int | None, function: str
    ) -> None:
        self._reading, self._function = reading, function
        delimiter = "\t" if delimiter == r"\t" else delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise InvalidRef(f"A delimiter is one character, as in {function}(m1, ';').")
        above = 0
        if declared := _DECLARED.match(text):
            above, delimiter = 1, delimiter or declared[1]
        self._text = text
        if header:
            above = header - 1
        rest = "".join(islice(_lines(text), above, above + 2000)) if above else text
        self.delimiter = delimiter or guess_delimiter(rest)
        if header is None and (sample := sample_of(rest, self.delimiter)).titles:
            above += sample.lines[sample.titles]
            title = preview(self.delimiter.join(sample.rows[0]), 40)
            reading.note(
                f"{function}() skips {sample.titles} row(s) as a title above the header, starting"
                f" {title}. If that is the header, write {self._call(reading.first_line)}."
            )
        self._above, self._has_header = above, header != 0
        self._dialect: dict[str, Any] = {"strict": True}
        self.headings: Row = []
        self.skips_spaces = False
        try:
            self.first_rows = next(self._parse(), [])[:SAMPLE_ROWS]
        except ReadAgain:
            self.first_rows = next(self._parse(), [])[:SAMPLE_ROWS]

    def batches(self) -> Iterator[list[Row]]:
        """The rows beneath the header, without the empty ones. Doubts are noted at the end."""
        count, widths, last = 0, {len(self.headings)}, []
        for rows in self._parse():
            count, last = count + len(rows), rows[-1]
            widths.update(map(len, rows))
            yield rows
        if self._function == "data" and min(widths) < len(self.headings):
            self._reading.note("Some rows have fewer cells than the header: check with lines().")
        for doubt in self._doubts(count, max(widths), last):
            self._reading.note(doubt)

    def _parse(self) -> Iterator[list[Row]]:
        lines = islice(_lines(self._text), self._above, None)
        rows = csv.reader(
            lines, delimiter=self.delimiter, skipinitialspace=self.skips_spaces, **self._dialect
        )
        is_header_next = self._has_header
        while True:
            try:
                with _cells_of_any_length(len(self._text)):
                    batch = list(islice(rows, _BATCH))
            except csv.Error as error:
                raise self._loosen(error) from None
            if not batch:
                return
            self._reading.spend(0)
            if not (all(batch) and all(map(str.strip, map(itemgetter(0), batch)))):
                batch = [row for row in batch if row and (row[0].strip() or filled(row))]
            if is_header_next and batch:
                self.headings, is_header_next = batch.pop(0), False
            if batch:
                yield batch

    def _loosen(self, error: csv.Error) -> Exception:
        """Give up strict quoting, unless that is given up already."""
        if "strict" not in self._dialect:
            return Unreadable(f"the text is not CSV ({error})")
        self._dialect, outcome = {}, "may have joined rows: check with lines()"
        # Many programs write tabs with no quoting.
        if self.delimiter == "\t" and not self._text.startswith('"'):
            self._dialect["quoting"], outcome = (
                csv.QUOTE_NONE,
                "reads every quote as part of its cell",
            )
        self._reading.note(f"A quote is unclosed or stray, so {self._function}() {outcome}.")
        return ReadAgain()

    def _call(self, header: int) -> str:
        return f"{self._function}({self._reading.subject}, {self.delimiter!r}, {header})"

    def _doubts(self, count: int, width: int, last: Row) -> Iterator[str]:
        function, headings, rows = self._function, self.headings, self.first_rows
        if self._has_header and (len(headings) < width or not all(headings)):
            yield (
                f"{function}() found columns with no name in the header: is there a title above the"
                " header, or a separator at the end of each line? The third argument is the"
                f" header's line: {self._call(2)}."
            )
        elif headings and _looks_like_data(headings, rows):
            yield (
                f"{function}() takes the first row as the header, though it looks like data. If"
                f" there is no header, write {self._call(0)}."
            )
        for delimiter in DELIMITERS if width == 1 and rows else "":
            if all(delimiter in row[0] for row in rows[len(rows) // 2 :]):
                yield (
                    f"{function}() found one column. To split it, name the delimiter:"
                    f" {function}({self._reading.subject}, {delimiter!r})."
                )
        if rows:
            usual = median_high(map(filled, rows))
            # Units and rules stand first, and totals last.
            for at, row in {0: rows[0], count - 1: last}.items():
                if filled(row) * 2 <= usual or _RULE.fullmatch("".join(row)):
                    yield f"{function}() counts the mostly empty row at index {at} as data."
                elif at and _TOTAL.fullmatch(row[0]):
                    yield f"{function}() counts the row of totals at index {at} as data."


def _looks_like_data(headings: Row, rows: list[Row]) -> bool:
    """Whether the header has an id, a value of its own column, or figures as the next row has."""
    for at, name in enumerate(headings):
        column = [row[at] for row in rows if at < len(row)]
        is_id = _ID_OR_TIME.search(name) and all(map(_ID_OR_TIME.search, column))
        if column and (is_id or (name in column and headings not in rows)):
            return True
    figures = [bool(FIGURE.fullmatch(name.strip())) for name in headings]
    beneath = [bool(FIGURE.fullmatch(cell.strip())) for cell in rows[0]] if rows else []
    return all(figures) or (any(figures) and figures == beneath)


def _lines(text: str) -> Iterator[str]:
    """A piece at a time, since `StringIO` takes four bytes for each character."""

    def pieces() -> Iterator[io.StringIO]:
        start = 0
        while start < len(text):
            stop = text.find("\n", start + _PIECE) + 1 or len(text)
            yield io.StringIO(text[start:stop], newline="")
            start = stop

    return chain.from_iterable(pieces())


@contextlib.contextmanager
def _cells_of_any_length(length: int) -> Iterator[None]:
    """The `csv` module has one limit for the whole process, so it is lifted only briefly."""
    with _field_limit:
        before = csv.field_size_limit(max(csv.field_size_limit(), length))
        try:
            yield
        finally:
            csv.field_size_limit(before)
