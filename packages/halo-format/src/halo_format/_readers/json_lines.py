"""JSON Lines: an array with an item for each line."""

import re
from typing import Any

from halo_format._readers.json import decoder
from halo_format._readers.reading import Reading, Unreadable

_OPENING = re.compile(r"\s*[\[{].*[\]}][ \t\r]*\n\s*[\[{]")
_LINES_JUDGED = 20


def looks_like(text: str) -> bool:
    return _OPENING.match(text, 0, 1_000_000) is not None


def read(text: str, reading: Reading) -> list[Any]:
    """A log may be cut short, or have a stack trace in it. Such lines are skipped, with a note."""
    decode = decoder(reading).decode
    values: list[Any] = []
    skipped: list[int] = []
    for number, line in enumerate(text.split("\n"), reading.first_line):
        if not number % 256:
            reading.spend(0)
        if not line.strip():
            continue
        try:
            values.append(decode(line))
        except (ValueError, RecursionError):
            skipped.append(number)
        judged = len(values) + len(skipped)
        if len(skipped) > len(values) and judged <= _LINES_JUDGED:
            raise Unreadable(f"line {skipped[0]} is not one JSON value")
    if skipped:
        reading.note(
            f"{len(skipped)} line(s) are not JSON and are left out; the first is line {skipped[0]}."
        )
    return values
