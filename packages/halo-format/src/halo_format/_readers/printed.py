"""What tables that were printed for people have in common, whether drawn or lined up."""

import re
from unicodedata import combining, east_asian_width

from halo_format._readers.grid import Grid, Row, grid_of
from halo_format._readers.reading import Reading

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


def printed_grid(headings: Row, rows: list[Row], reading: Reading, *nulls: str) -> Grid:
    """Owns up to what the printing left out or made unclear."""
    kept = [row for row in rows if not _ELLIPSES.issuperset(row)]
    if len(kept) < len(rows):
        reading.note("The table as printed leaves out some rows.")
    if not _ELLIPSES.isdisjoint(headings):
        reading.note("The table as printed leaves out some columns.")
    if set(map(len, kept)) - {len(headings)}:
        reading.note("Some rows have more or fewer cells than the header: check with lines().")
    for at, row in enumerate(kept):
        if at and not row[0] and 2 * row.count("") >= len(row):
            reading.note(
                f"The mostly empty row at index {at} is counted, but may go on with the one above."
            )
            break
    return grid_of(headings, kept, reading, "NULL", *nulls)
