"""What `grep -n` and `rg` print: `path:line:text`, with the columns of diagnostics."""

import re

from halo_format._text.readers.grid import Grid, grid_of_records
from halo_format._text.readers.reading import Reading
from halo_format._text.readers.records import Record, Records, first_lines

PATH = r"(?:[A-Za-z]:(?=[\\/]))?[^\s:][^\t:]{0,400}?"

_HIT = re.compile(rf"({PATH}):([1-9]\d*):")
_COLUMN = re.compile(r"(?!\d\d:\d\d:\d\d)([1-9]\d{0,8}):")
_NO_PATH = re.compile(
    # The start of a time, the cells of a row, and words that end in no file's name.
    r"(?:^|[\sT\[,])\d\d?$|\d/\w{3}/\d{4}$|[\";|]|,.*,"
    r"|(?:=|  )[^./\\]*$| [^ ./\\]*$| \[|^[\W\d]*$"
)
_AS_FILES_ARE = re.compile(r"[./\\]|^[A-Z][A-Za-z]+$")
_CONTEXT = re.compile(r"-(?=\d+-)")
_BESIDE = re.compile(
    r"--$|(?!.*:\d+:)[^\s:][^\t:]{0,400}?-\d+-|Binary file .* matches$|(?:grep|rg): "
)


def is_path(text: str) -> bool:
    return _NO_PATH.search(text) is None


def parse(line: str) -> Record | None:
    hit = _HIT.match(line)
    if hit is None or not is_path(hit[1]):
        return None
    empty = dict.fromkeys(["column", "level", "code"], "")
    return {"path": hit[1], "line": hit[2], **empty, "message": line[hit.end() :]}


def looks_like(text: str) -> bool:
    """Addresses and ids have figures between colons too, but no file's name before them."""
    lines = first_lines(text)
    return any(map(_AS_FILES_ARE.search, _paths(lines))) and _records(lines).looks_like(text)


def read(text: str, reading: Reading) -> Grid:
    records = [record for _, record in _records(text.split("\n")).numbered(text, reading)]
    columns = [_COLUMN.match(record["message"]) for record in records]
    # A figure that opens the line itself is seldom a place in that line.
    has_columns = all(columns) and any(c and int(c[1]) <= len(c.string) for c in columns)
    for record in records:
        if has_columns:
            record["column"], _, record["message"] = record["message"].partition(":")
        record["message"] = record["message"].strip()
    return grid_of_records(records, reading)


def _paths(lines: list[str]) -> set[str]:
    return {hit[1] for hit in map(_HIT.match, lines) if hit}


def _records(lines: list[str]) -> Records:
    """`a.py-3-x:4:y` could be a hit in a file of an odd name. It is context if `a.py` has one."""
    paths = _paths(lines)

    def is_context(line: str) -> bool:
        return any(line[: dash.start()] in paths for dash in _CONTEXT.finditer(line, 0, 400))

    return Records(
        lambda line: None if is_context(line) else parse(line),
        lambda line: is_context(line) or _BESIDE.match(line),
    )
