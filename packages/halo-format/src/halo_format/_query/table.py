"""Reading text as a table."""

import contextlib
import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from statistics import median_high
from typing import Any

from halo_format._errors import InvalidRef, WrongKind
from halo_format._query.names import preview

_DELIMITERS = ",\t;|"
_SAMPLE = 8192
_SAMPLE_ROWS = 50
_MAX_TITLE_ROWS = 20
_DECLARED = re.compile(r"sep=(.)\r?\n")
# Data, and no heading. A year may well be a heading.
_FIGURE = re.compile(r"(?!(19|20)[0-9]{2}$)[-+$€£]?[0-9][0-9.,:/%TZ -]*")
_RULE = re.compile(r"[-:= ]*---[-:= ]*")
_TIME_OF_DAY = re.compile(r"[0-9]{2}:[0-9]{2}:[0-9]{2}")

Row = list[str]


def read_csv(
    text: str,
    delimiter: str | None = None,
    reserve: Callable[[int], None] = lambda size: None,
    note: Callable[[str], None] = lambda doubt: None,
) -> list[dict[str, str | None]]:
    """Rows as objects of strings. Every cell gets a key, whatever the header is like.

    `reserve` is told the size of the result before it is built, and `note` whatever about it may
    not be as the reader expects.
    """
    text = text.removeprefix("\ufeff")
    if declared := _DECLARED.match(text):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    delimiter = "\t" if delimiter == r"\t" else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InvalidRef("csv takes one character as its delimiter, as in csv(m1, ';').")
    delimiter = delimiter or _guess_delimiter(text)
    try:
        rows = _all_rows(text, delimiter, note)
    except csv.Error as error:
        raise WrongKind(f"The text is not CSV ({error}): try grep or lines.") from None
    if not rows:
        return []
    if titles := _count_titles(rows[:_SAMPLE_ROWS]):
        first = preview(delimiter.join(rows[0]), 40)
        note(f"csv() skips {titles} row(s) as a title above the header, starting {first}.")
        del rows[:titles]
    reserve(8 * len(rows) * len(rows[0]))
    headings = rows[0] + [""] * (max(map(len, rows)) - len(rows[0]))
    for doubt in _doubts(headings, rows):
        note(doubt)
    names: dict[str, None] = {}
    for number, name in enumerate(headings, 1):
        name = name or f"column_{number}"
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    header = dict.fromkeys(list(names)[: len(rows[0])])
    return [header | dict(zip(names, row, strict=False)) for row in rows[1:]]


def is_table(text: str) -> bool:
    """Whether the text starts as plainly a table, and not as a log with commas in its times."""
    rows = _sample(text, _guess_delimiter(text)) if _candidates(text) else []
    rows = rows[_count_titles(rows) :]
    return _is_regular(rows) and not _TIME_OF_DAY.search(rows[0][0])


def _rows(text: str, delimiter: str, **dialect: Any) -> Iterator[Row]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, **dialect)
    return (row for row in rows if row and (row[0].strip() or any(map(str.strip, row))))


def _all_rows(text: str, delimiter: str, note: Callable[[str], None]) -> list[Row]:
    with contextlib.suppress(csv.Error):
        return list(_rows(text, delimiter, strict=True))
    # Many programs write tabs with no quoting.
    if delimiter == "\t" and not text.startswith('"'):
        note("A quote is unclosed or stray, so csv() reads every quote as part of its cell.")
        return list(_rows(text, delimiter, quoting=csv.QUOTE_NONE))
    note("A quote is unclosed or stray, so csv() may have joined rows: check with lines().")
    return list(_rows(text, delimiter))


def _sample(text: str, delimiter: str) -> list[Row]:
    try:
        rows = list(islice(_rows(text[:_SAMPLE], delimiter), _SAMPLE_ROWS))
    except csv.Error:
        return []
    return rows[:-1] if len(text) > _SAMPLE else rows


def _candidates(text: str) -> list[str]:
    """The delimiters that are in the first line, or in most of those beneath any titles."""
    lines = text[:_SAMPLE].lstrip().split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]
    later = [line for line in lines[len(lines) // 2 :] if line.strip()]
    return [
        delimiter
        for delimiter in _DELIMITERS
        if delimiter in lines[0] or 2 * sum(delimiter in line for line in later) > len(later)
    ]


def _guess_delimiter(text: str) -> str:
    first_line = text[:_SAMPLE].lstrip().partition("\n")[0]

    def likelihood(delimiter: str) -> tuple[int, ...]:
        rows = _sample(text, delimiter)
        titles = _count_titles(rows)
        fits_first_row = len(rows) > 1 and 1 < len(rows[0]) == median_high(map(len, rows))
        regularity = (1, -titles, len(rows[titles])) if _is_regular(rows[titles:]) else (0, 0, 0)
        return fits_first_row, *regularity, first_line.count(delimiter), delimiter == ","

    candidates = _candidates(text)
    if len(candidates) == 1 and candidates[0] in first_line:
        return candidates[0]
    return max([",", *candidates], key=likelihood)


def _is_regular(rows: list[Row]) -> bool:
    """The last row is let off, since it may be a footer."""
    widths = set(map(len, rows[: max(len(rows) - 1, 3)]))
    return len(rows) > 2 and len(widths) == 1 and widths != {1}


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _count_titles(rows: list[Row]) -> int:
    """How many mostly empty rows stand above one that is plainly the header."""
    width = median_high(map(len, rows)) if rows else 0
    for at, row in enumerate(rows[: min(_MAX_TITLE_ROWS + 1, len(rows) - 1)]):
        is_comment = row[0].startswith("#") and len(row) != width
        if not (is_comment or (row[0].strip() and _filled(row) * 2 <= width)):
            is_full = len(row) == width and _filled(row) >= max(width - 1, 2)
            return at if is_full and not any(_FIGURE.fullmatch(c.strip()) for c in row) else 0
    return 0


def _doubts(headings: Row, rows: list[Row]) -> Iterator[str]:
    if not all(headings):
        yield (
            "csv() found columns with no name in the header: is there a title above the header,"
            " or a separator at the end of each line?"
        )
    elif all(_FIGURE.fullmatch(name.strip()) for name in headings):
        yield "csv() takes the first row as the header, though it looks like data."
    for delimiter in _DELIMITERS if len(headings) == 1 else "":
        if all(delimiter in row[0] for row in rows[len(rows) // 2 :][:_SAMPLE_ROWS]):
            spelled = repr(delimiter)
            yield f"csv() found one column. To split it, name the delimiter: csv(m1, {spelled})."
    if any(name != name.strip() for name in headings):
        yield "The table has spaces around its column names, and csv() keeps them."
    if len(rows) > 1:
        usual = median_high(map(_filled, rows[1:_SAMPLE_ROWS]))
        # Units and rules stand first, and totals last.
        for at in sorted({1, len(rows) - 1}):
            if _filled(rows[at]) * 2 <= usual or _RULE.fullmatch("".join(rows[at])):
                yield f"csv() counts the mostly empty row at index {at - 1} as data."
