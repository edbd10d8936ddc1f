"""What the first rows of delimited text show: its delimiter, and which row is the header."""

import csv
import io
import re
from itertools import islice
from statistics import median_high
from typing import NamedTuple

from halo_format._readers.grid import Row

DELIMITERS = ",\t;|"
SAMPLE_ROWS = 50
# Data, and no heading. A year may well be a heading.
FIGURE = re.compile(r"(?!(19|20)[0-9]{2}$)[-+$€£]?[0-9][0-9.,:/%TZ -]*")

_SAMPLE = 32_768
_MAX_TITLE_ROWS = 20
_MAX_HEADING = 120
_TIME_OF_DAY = re.compile(r"[0-9]{2}:[0-9]{2}:[0-9]{2}")
_CODE = re.compile(r"[{};]$|^\s*[\[{<(]|^\s*(import|from|def|class|return|INSERT) ")


class Sample(NamedTuple):
    """The first rows that are not empty."""

    rows: list[Row]
    lines: list[int]
    """How many lines stand above each."""
    titles: int
    """How many of the rows stand above the header."""

    @property
    def is_regular(self) -> bool:
        """The last row is let off, since it may be a footer."""
        header, *body = self.rows[self.titles :] or [[]]
        widths = [len(row) for row in body[: max(len(body) - 1, 2)]]
        return len(body) > 1 and len(header) > 1 and widths.count(len(header)) >= 0.9 * len(widths)


def sample_of(text: str, delimiter: str) -> Sample:
    reader = csv.reader(io.StringIO(text[:_SAMPLE], newline=""), delimiter=delimiter)
    rows, lines, above = [], [], 0
    try:
        for row in islice(reader, 4 * SAMPLE_ROWS):
            if filled(row):
                rows.append(row)
                lines.append(above)
            above = reader.line_num
            if len(rows) == SAMPLE_ROWS:
                break
    except csv.Error:
        return Sample([], [], 0)
    if len(text) > _SAMPLE and 1 < len(rows) < SAMPLE_ROWS:
        del rows[-1], lines[-1]
    return Sample(rows, lines, _count_titles(rows, lines))


def is_table(text: str) -> bool:
    """Whether the text starts as plainly a table, and not as prose, code or a log with commas."""
    if not _candidates(text):
        return False
    sample = sample_of(text, guess_delimiter(text))
    body = sample.rows[sample.titles :]
    is_one_row = (
        len(body) == 2 and 1 < len(body[0]) == len(body[1]) and any(map(_is_figure, body[1]))
    )
    if not (sample.is_regular or is_one_row):
        return False
    header = body[0]
    is_odd = bool(_TIME_OF_DAY.search(header[0]) or _CODE.search("".join(header)))
    is_sentence = header[-1].startswith(" ") and (
        header[-1].endswith((".", ":")) or any(len(each.split()) > 4 for each in header)
    )
    is_odd = is_odd or any(each.count("[") != each.count("]") for each in header)
    return not (is_odd or is_sentence) and max(map(len, header)) <= _MAX_HEADING


def guess_delimiter(text: str) -> str:
    first_line = text[:_SAMPLE].lstrip().partition("\n")[0]

    def likelihood(delimiter: str) -> tuple[int, ...]:
        sample = sample_of(text, delimiter)
        rows, _, titles = sample
        fits_first_row = len(rows) > 1 and 1 < len(rows[0]) == median_high(map(len, rows))
        regularity = (1, -titles, len(rows[titles])) if sample.is_regular else (0, 0, 0)
        return fits_first_row, *regularity, first_line.count(delimiter), delimiter == ","

    candidates = _candidates(text)
    if len(candidates) == 1 and candidates[0] in first_line:
        return candidates[0]
    return max([",", *candidates], key=likelihood)


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _candidates(text: str) -> list[str]:
    """The delimiters that are in the first line, or in most of those beneath any titles."""
    lines = text[:_SAMPLE].lstrip().split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    later = [line for line in lines[len(lines) // 2 :] if line.strip()]
    return [
        delimiter
        for delimiter in DELIMITERS
        if delimiter in lines[0] or 2 * sum(delimiter in line for line in later) > len(later)
    ]


def _is_figure(cell: str) -> bool:
    return FIGURE.fullmatch(cell.strip()) is not None


def _count_titles(rows: list[Row], lines: list[int]) -> int:
    """How many mostly empty rows stand above one that is plainly the header."""
    width = median_high(map(len, rows)) if rows else 0
    for at, row in enumerate(rows[: min(_MAX_TITLE_ROWS + 1, len(rows) - 1)]):
        is_comment = row[0].startswith("#") and len(row) != width
        if is_comment or (row[0].strip() and filled(row) * 2 <= width):
            continue
        is_full = len(row) == width and filled(row) >= max(width - 1, 2)
        if not at or not is_full or any(map(_is_figure, row)):
            return 0
        # A row as wide as the table may be a header with blank names, so it takes more to skip it.
        is_set_apart = len(rows[at - 1]) != width or lines[at] > lines[at - 1] + 1
        return at if is_set_apart or _heads_figures(row, rows[at + 1 :]) else 0
    return 0


def _heads_figures(header: Row, body: list[Row]) -> bool:
    for at, heading in enumerate(header):
        cells = [row[at] for row in body if at < len(row) and row[at].strip()]
        if heading.strip() and cells and sum(map(_is_figure, cells)) > 0.8 * len(cells):
            return True
    return False
