"""What tables that were printed for people have in common, whether drawn or lined up."""

import re
from unicodedata import combining, east_asian_width

from halo_format._text.readers.grid import Grid, Row, grid_of
from halo_format._text.readers.reading import Reading

FILLER = "\0"
_ELLIPSES = frozenset("·…⋮") | {"..", "..."}
_SUMMARY = re.compile(r"\s*[(\[]?\d+ (rows?|columns)\b")


def as_shown(line: str) -> str:
    """With a `FILLER` after each wide character, so that positions are those on a screen."""
    if line.isascii():
        return line
    return "".join(c + FILLER * (east_asian_width(c) in "WF" and not combining(c)) for c in line)


def is_summary(text: str) -> bool:
    """As `(60 rows)` is."""
    return _SUMMARY.match(text) is not None


def joined(lines: list[Row]) -> Row:
    """The row whose cells take these lines."""
    return ["\n".join(cells).strip() for cells in zip(*lines, strict=False)]


def printed_grid(
    headings: Row, rows: dict[int, Row], reading: Reading, *nulls: str, may_be_short: bool = False
) -> Grid:
    """The rows are under their lines' numbers. One that stands for rows left out is damage."""
    kept = []
    for number, row in rows.items():
        if _ELLIPSES.issuperset(row):
            reading.damaged(number, "the table as printed leaves out some rows")
        elif any(row[len(headings) :]) or (len(row) < len(headings) and not may_be_short):
            reading.damaged(number, f"it has {len(row)} cells, and the header {len(headings)}")
        else:
            kept.append(row[: len(headings)])
    if not _ELLIPSES.isdisjoint(headings):
        reading.note("The table as printed leaves out some columns.")
    for at, row in enumerate(kept):
        if at and not row[0] and 2 * row.count("") >= len(row):
            reading.note(
                f"The mostly empty row at index {at} is counted, but may go on with the one above."
            )
            break
    return grid_of(headings, kept, reading, "NULL", *nulls)
