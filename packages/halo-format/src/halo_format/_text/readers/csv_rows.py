"""The rows of delimited text, and which of them are damaged."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from operator import itemgetter
from statistics import median_high
from typing import Any, NamedTuple

from halo_format._text.readers.csv_header import are_units, is_comment
from halo_format._text.readers.csv_lines import (
    cells_of_any_length,
    filled,
    lines_of,
    numbered_rows,
    plain_blocks,
    trimmed,
)
from halo_format._text.readers.grid import Row
from halo_format._text.readers.printed import is_summary
from halo_format._text.readers.reading import Reading

_TOTAL = re.compile(r"(?i)\s*((grand |sub)?totals?|sum)\s*:?\s*")
_RULE = re.compile(r" *[-=]{2,} *")
_NOTE = re.compile(r'"[^"]*"|[^"]*')
_FOOTER = 4096
_BATCH = 512
_LEAST_SHORT_ROWS = 3


class Layout(NamedTuple):
    delimiter: str
    above: int
    """How many lines stand above the first row."""
    has_header: bool
    sample: list[Row]
    """The first rows, with any header."""


class Rows:
    """`is_lenient` keeps spaces, and rows of any length, as they are."""

    def __init__(self, text: str, layout: Layout, reading: Reading, *, is_lenient: bool) -> None:
        self._text, self._reading, self._is_lenient = text, reading, is_lenient
        self._above, self._has_header = layout.above, layout.has_header
        first = layout.sample[0] if layout.sample else []
        is_padded = len(first) > 1 and all(cell[:1] in " " for cell in first[1:])
        self._dialect: dict[str, Any] = {
            "delimiter": layout.delimiter,
            "strict": True,
            "skipinitialspace": is_padded and not is_lenient,
        }
        with cells_of_any_length(len(text)):
            # Many programs write tabs with no quoting.
            if layout.delimiter == "\t" and '"' in text and not self._has_sound_quotes():
                self._dialect["quoting"] = csv.QUOTE_NONE
                reading.note("A quote is stray, so each is read as part of its cell.")
            self._find_widths(layout.sample)
        if not is_lenient and self._width > 2:
            self._unpad_footer(layout.delimiter)

    def _lines(self) -> Iterator[str]:
        return islice(lines_of(self._text), self._above, None)

    def _has_sound_quotes(self) -> bool:
        rows = numbered_rows(self._lines(), 1, **self._dialect)
        return self._text.startswith('"') or all(row is not None for _, row in rows)

    def _find_widths(self, sample: list[Row]) -> None:
        """Read the header. A delimiter at the end of each line makes no column."""
        self.headings: Row = []
        if self._has_header and sample:
            lenient: dict[str, Any] = self._dialect | {"strict": False}
            reader = csv.reader(self._lines(), **lenient)
            self.headings = next(reader)
            second = sample[1] if len(sample) > 1 and not self._is_lenient else []
            is_rule = len(second) > 1 and all(map(_RULE.fullmatch, second))
            if is_rule or (second and are_units(second, sample[2:])):
                next(filter(filled, reader))
                sample = [sample[0], *sample[2:]]
                what = "dashes" if is_rule else "units"
                self._reading.note(f"The row of {what} beneath the header is not data.")
            self._above += reader.line_num
        self.first_rows = sample[self._has_header :]
        usual = median_high(map(len, self.first_rows or [[]]))
        extents = [len(trimmed(row)) for row in self.first_rows]
        self._most = max(
            len(self.headings), median_high(extents or [0]), usual * (not self.headings)
        )
        named = len(trimmed(self.headings))
        self._width = max([named, *(each for each in extents if each <= self._most)])
        self._least = named or self._width
        self.headings = self.headings[: self._width]

    def _unpad_footer(self, delimiter: str) -> None:
        """A spreadsheet pads the notes beneath its rows with delimiters, so they look like rows.

        They are notes if they stand apart, or are words where the rows have figures.
        """
        lines = self._text[-_FOOTER:].splitlines(keepends=True)
        notes: list[str] = []
        length = 0
        while len(lines) > 1 and _NOTE.fullmatch(note := lines[-1].rstrip(f"{delimiter}\r\n")):
            if delimiter in note and not note.startswith('"'):
                break
            notes.insert(0, note)
            length += len(lines.pop())
        is_apart = "" in notes[: max((at for at, note in enumerate(notes) if note), default=0)]
        has_figures = all(row and row[0].strip().isdecimal() for row in self.first_rows[:3])
        if is_apart or (has_figures and any(" " in note for note in notes)):
            self._text = self._text[:-length] + "\n".join(notes)

    def batches(self) -> Iterator[Sequence[Row]]:
        """In batches at the parser's speed or better, until one has an odd row."""
        if self._may_repeat_its_header():
            yield from self._checked_batches(0)
            return
        plain, delimiter = 0, self._dialect["delimiter"]
        start = sum(map(len, islice(lines_of(self._text), self._above)))
        is_usual = not self._dialect["skipinitialspace"] and "quoting" not in self._dialect
        if is_usual and self._width == len(self.headings):
            for block, end in plain_blocks(self._text, start, delimiter, self._width):
                plain, start = plain + len(block), end
                yield block
        reader = csv.reader(lines_of(self._text, start), **self._dialect)
        while True:
            done = plain + reader.line_num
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
        yield from self._checked_batches(done)

    def _may_repeat_its_header(self) -> bool:
        """As files that were joined do."""
        if self._is_lenient or len(self.headings) < 2:
            return False
        header = self._dialect["delimiter"].join(self.headings)
        first = self._text.find(header)
        return first >= 0 and self._text.find(header, first + 1) >= 0

    def _checked_batches(self, done: int) -> Iterator[list[Row]]:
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
            elif len(row) > 1 and row[: self._width] == self.headings and not self._is_lenient:
                self._reading.damaged(number, "it repeats the header")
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
        if self._is_lenient or self._least <= len(row) <= self._most:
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
