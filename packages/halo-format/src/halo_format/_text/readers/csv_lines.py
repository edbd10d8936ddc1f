"""The lines and rows of delimited text, by way of the `csv` module."""

import contextlib
import csv
import io
import threading
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Any

from halo_format._text.readers.grid import Block, Row

_PIECE = 2**16
_field_limit = threading.RLock()


def lines_of(text: str, start: int = 0) -> Iterator[str]:
    """A piece at a time, since `StringIO` takes four bytes for each character."""
    return chain.from_iterable(io.StringIO(piece, newline="") for piece in _pieces(text, start))


def plain_blocks(text: str, start: int, delimiter: str, width: int) -> Iterator[tuple[Block, int]]:
    """Rows and where they end, at a third of the cost, until any needs the parser."""
    for piece in _pieces(text, start):
        start += len(piece)
        piece = piece.replace("\r\n", "\n") if "\r" in piece else piece
        if '"' in piece or "\r" in piece or not piece.endswith("\n"):
            return
        spaced = piece.replace("\n", f"{delimiter}\n{delimiter}")
        cells, count = spaced.split(delimiter), (len(spaced) - len(piece)) // 2
        cells.pop()
        is_even = len(cells) == count * (width + 1) and cells[width :: width + 1] == ["\n"] * count
        if not (is_even and all(map(str.strip, cells[:: width + 1]))):
            return
        yield Block(cells, width), start


def _pieces(text: str, start: int) -> Iterator[str]:
    while start < len(text):
        stop = text.find("\n", start + _PIECE) + 1 or len(text)
        yield text[start:stop]
        start = stop


def numbered_rows(
    lines: Iterator[str], first: int, **dialect: Any
) -> Iterator[tuple[int, Row | None]]:
    """Each row, with its line's number. One with a stray quote is `None`, and one line long."""
    taken: list[str] = []
    again: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    reader = csv.reader(feed(), **dialect)
    while True:
        try:
            row = next(reader, None)
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            row, reader = None, csv.reader(feed(), **dialect)
        if not taken:
            return
        yield first, row
        first += len(taken)
        taken.clear()


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def trimmed(row: Row) -> Row:
    """Without the empty cells at its end."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


@contextlib.contextmanager
def cells_of_any_length(length: int) -> Iterator[None]:
    """The `csv` module has one limit for the whole process, so it is lifted only briefly."""
    with _field_limit:
        before = csv.field_size_limit(max(csv.field_size_limit(), length))
        try:
            yield
        finally:
            csv.field_size_limit(before)
