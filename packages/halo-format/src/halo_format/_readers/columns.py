"""Columns lined up with spaces, under capitals as `kubectl` prints them, or under dashes."""

import re

from halo_format._readers.grid import Grid, grid_of
from halo_format._readers.reading import Reading, Unreadable

_CAPITALS = re.compile(r"[A-Z%][A-Z0-9%()/_. -]*?  +[A-Z%][A-Z0-9%()/_. -]*")
_DASHES = re.compile(r" *-{2,}( +-+)+ *")
_HEADING = re.compile(r"\S+(?: \S+)*")


def looks_like(text: str) -> bool:
    lines = text[:4096].lstrip("\r\n").splitlines()
    return len(lines) > 2 and bool(
        _CAPITALS.fullmatch(lines[0][:400]) or _DASHES.fullmatch(lines[1])
    )


def read(text: str, reading: Reading) -> Grid:
    header, *lines = [line.rstrip() for line in text.split("\n") if line.strip()] or [""]
    if lines and _DASHES.fullmatch(lines[0]):
        starts = [run.start() for run in re.finditer("-+", lines.pop(0))]
    else:
        starts = [heading.start() for heading in _HEADING.finditer(header)]
    if len(starts) < 2:
        raise Unreadable("the first line is not a row of headings with spaces between them")
    spans = [slice(a, b) for a, b in zip([0, *starts[1:]], [*starts[1:], None], strict=True)]
    rows = []
    for at, line in enumerate(lines):
        if not at % 1024:
            reading.spend(0)
        if any(line[start - 1 : start].strip() for start in starts[1:]):
            raise Unreadable(f"row {at + 1} does not line up with the headings")
        rows.append([line[span].strip() for span in spans])
    return grid_of([header[span].strip() for span in spans], rows, reading, "NULL", "<none>")
