"""CSV and its relatives, with a comma, tab, semicolon or bar."""

import csv
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice, repeat
from operator import itemgetter
from statistics import median_high
from typing import Any

from halo_format._errors import InvalidRef
from halo_format._readers.csv_header import (
    DELIMITERS,
    SAMPLE_ROWS,
    guess_delimiter,
    is_comment,
    is_table,
    sample_of,
)
from halo_format._readers.csv_lines import (
    cells_of_any_length,
    filled,
    lines_of,
    numbered_rows,
    trimmed,
)
from halo_format._readers.grid import Grid, Row
from halo_format._readers.printed import is_summary
from halo_format._readers.reading import Reading
from halo_format._values.names import preview

_DECLARED = re.compile(r'"?sep=(.)"?\r?\n')
_RULE = re.compile(r"[-:= ]*---[-:= ]*")
_TOTAL = re.compile(r"(?i)\s*((grand |sub)?totals?|sum)\s*:?\s*")
_BATCH = 512
_LEAST_SHORT_ROWS = 3


def looks_like(text: str) -> bool:
    return _DECLARED.match(text) is not None or is_table(text)


def start_of(text: str, length: int) -> str:
    """Its first rows, up to the end of a line that is not between quotes."""
    stop, quotes = 0, 0
    for start in chain([length], repeat(0, length)):
        end = text.find("\n", stop + start, 5 * length) + 1
        if not end:
            break
        quotes, stop = quotes + text.count('"', stop, end), end
        if not quotes % 2:
            break
    return text[:stop]


def read(
    text: str, reading: Reading, delimiter: str | None = None, header: int | None = None
) -> Grid:
    """Typed columns. `header` is the number of the header's line, or 0 if there is none."""
    table = _Table(text, reading, delimiter, header, "data")
    headings = [name.strip() for name in table.headings]
    mark = None if table.delimiter == ";" else "."
    return Grid(headings, table.batches, reading, usual_mark=mark)


def read_cells(
    text: str, reading: Reading, delimiter: str | None = None, header: int | None = None
) -> list[dict[str, str | None]]:
    """Rows as objects of strings. Every cell gets a key, whatever the header is like."""
    table = _Table(text.removeprefix("\ufeff"), reading, delimiter, header, "csv")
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
        if header:
            above = header - 1
        rest = "".join(islice(lines_of(text), above, above + 2000)) if above else text
        self.delimiter = delimiter or guess_delimiter(rest)
        sample = sample_of(lines_of(rest), self.delimiter)
        titles = sample.titles if header is None else 0
        if titles:
            title = preview(self.delimiter.join(sample.rows[0]), 40)
            reading.note(
                f"{function}() skips {titles} row(s) as a title above the header, starting"
                f" {title}. If that is the header, write {self._call(reading.first_line)}."
            )
        rows = sample.rows[titles:]
        self._text, self._above = text, above + (sample.lines[titles] if rows else 0)
        self._has_header = sample.has_header if header is None else header != 0
        if header is None and not self._has_header:
            reading.note(
                "The first row is like the others, so it is read as data. If it is the header,"
                f" write {self._call(reading.first_line + self._above)}."
            )
        is_padded = bool(rows) and len(rows[0]) > 1 and all(c[:1] in " " for c in rows[0][1:])
        self._dialect: dict[str, Any] = {
            "delimiter": self.delimiter,
            "strict": True,
            "skipinitialspace": is_padded and function == "data",
        }
        if self.delimiter == "\t" and '"' in text and not self._has_sound_quotes():
            # Many programs write tabs with no quoting.
            self._dialect["quoting"] = csv.QUOTE_NONE
            reading.note(f"A quote is stray, so {function}() reads each as part of its cell.")
        with cells_of_any_length(len(text)):
            self._find_widths(rows)

    def _lines(self) -> Iterator[str]:
        return islice(lines_of(self._text), self._above, None)

    def _has_sound_quotes(self) -> bool:
        with cells_of_any_length(len(self._text)):
            return self._text.startswith('"') or all(
                row is not None for _, row in numbered_rows(self._lines(), 1, **self._dialect)
            )

    def _find_widths(self, sample: list[Row]) -> None:
        """Read the header. A delimiter at the end of each line makes no column."""
        self.headings: Row = []
        if self._has_header and sample:
            lenient: dict[str, Any] = self._dialect | {"strict": False}
            reader = csv.reader(self._lines(), **lenient)
            self.headings = next(reader)
            self._above += reader.line_num
        self.first_rows = sample[self._has_header : SAMPLE_ROWS]
        usual = median_high(map(len, self.first_rows or [[]]))
        extents = [len(trimmed(row)) for row in self.first_rows]
        self._most = max(
            len(self.headings), median_high(extents or [0]), usual * (not self.headings)
        )
        named = len(trimmed(self.headings))
        self._width = max([named, *(each for each in extents if each <= self._most)])
        self._least = named or self._width
        self.headings = self.headings[: self._width]

    def batches(self) -> Iterator[list[Row]]:
        """The rows beneath the header, without the empty ones. Doubts are noted at the end."""
        count, width, last = 0, len(self.headings), []
        for rows in self._parse():
            self._reading.spend(0)
            if rows:
                count, width, last = count + len(rows), max(width, len(rows[0])), rows[-1]
                yield rows
        for doubt in self._doubts(count, width, last):
            self._reading.note(doubt)

    def _parse(self) -> Iterator[list[Row]]:
        """In batches at the parser's speed, until one has an odd row."""
        reader = csv.reader(self._lines(), **self._dialect)
        while True:
            done = reader.line_num
            try:
                with cells_of_any_length(len(self._text)):
                    batch = list(islice(reader, _BATCH))
            except csv.Error:
                break
            if not batch:
                return
            if not (all(batch) and all(map(str.strip, map(itemgetter(0), batch)))):
                batch = [row for row in batch if row and (row[0].strip() or filled(row))]
            widths = set(map(len, batch))
            if widths == {self._width + 1} and not any(map(itemgetter(-1), batch)):
                batch = [row[:-1] for row in batch]
            elif not widths <= {self._width}:
                break
            yield batch
        rows = self._checked(done)
        while True:
            with cells_of_any_length(len(self._text)):
                batch = list(islice(rows, _BATCH))
            if not batch:
                return
            yield batch

    def _checked(self, done: int) -> Iterator[Row]:
        """The rows after so many lines, one at a time, telling damage from a footer."""
        first = self._reading.first_line + self._above + done
        footer: list[int] = []
        is_apart = False
        for number, row in numbered_rows(islice(self._lines(), done, None), first, **self._dialect):
            if not number % _BATCH:
                self._reading.spend(0)
            if row is None:
                self._reading.damaged(number, "a quote is stray or not closed")
            elif not filled(row):
                is_apart = True
            elif len(row) < self._least and (
                is_comment(row) or (len(row) == 1 and is_summary(row[0]))
            ):
                continue
            elif len(row) == 1 < self._least and is_apart:
                footer.append(number)
            else:
                for each in footer:
                    self._reading.damaged(each, f"it has 1 cell, and not {self._least}")
                footer, is_apart = [], False
                row = row[: max(self._width, len(trimmed(row)))]
                if self._is_sound(row):
                    yield row
                else:
                    self._reading.damaged(
                        number, f"it has {len(row)} cell(s), and not {self._least}"
                    )
        if footer:
            self._reading.note(f"The footer from line {footer[0]} is not a row.")

    def _is_sound(self, row: Row) -> bool:
        """`csv` shows any row as it is."""
        if self._function == "csv" or self._least <= len(row) <= self._most:
            return True
        return len(row) < self._least and (self._drops_empty_ends or bool(_TOTAL.fullmatch(row[0])))

    @cached_property
    def _drops_empty_ends(self) -> bool:
        """Some programs write no delimiters for the empty cells at the end of a row."""
        short = 0
        for number, row in numbered_rows(self._lines(), 0, **self._dialect):
            if not number % _BATCH:
                self._reading.spend(0)
            if row and filled(row):
                if not row[-1]:
                    return False
                short += 1 < len(row) < self._least
        return short >= _LEAST_SHORT_ROWS

    def _call(self, header: int) -> str:
        return f"{self._function}({self._reading.subject}, {self.delimiter!r}, {header})"

    def _doubts(self, count: int, width: int, last: Row) -> Iterator[str]:
        function, headings, rows = self._function, self.headings, self.first_rows
        if self._has_header and (len(headings) < width or not all(headings)):
            yield (
                f"{function}() found columns with no name in the header: is there a title above the"
                f" header? The third argument is the header's line: {self._call(2)}."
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
