"""What a user should know about a text that is stored exactly, but may not be read as meant."""

import re

from halo_format._errors import HaloError
from halo_format._query.text import read_csv

_MADE_UP_NAME = re.compile(r"column_[0-9]+")


def about_text(text: str) -> str | None:
    if "\r" in text and "\n" not in text:
        return "ends its lines with a lone carriage return, so lines() and grep() see one line"
    return None


def about_table(text: str) -> str | None:
    try:
        rows = read_csv(text)
    except HaloError as error:
        return f"is stored as text. {error}"
    names = {name for row in rows for name in row}
    if any(_MADE_UP_NAME.fullmatch(name) for name in names):
        return (
            "has columns with no name in its first line, which csv() takes as the header:"
            " is there a title above the header, or a separator at the end of each line?"
        )
    if any(name != name.strip() for name in names):
        return "has spaces around its column names, and csv() keeps them"
    filled = [sum(bool(cell and cell.strip()) for cell in row.values()) for row in rows]
    usual = sorted(filled)[len(filled) // 2] if rows else 0
    # Units stand first, totals last, and a line of spaces anywhere.
    for index, count in enumerate(filled):
        if count == 0 or (count * 2 <= usual and index in (0, len(rows) - 1)):
            return f"has a mostly empty row at index {index}, which csv() counts as data"
    return None
