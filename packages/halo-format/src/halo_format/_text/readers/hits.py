"""What `grep -n` and `rg` print: `path:line:text`, with the columns of diagnostics."""

import re

from halo_format._text.readers.grid import Grid, grid_of_records
from halo_format._text.readers.reading import Reading
from halo_format._text.readers.records import Record, Records

PATH = r"(?:[A-Za-z]:(?=[\\/]))?[^\s:][^\t:]{0,400}?"

_HIT = re.compile(rf"({PATH}):([1-9]\d*):")
_COLUMN = re.compile(r"(?!\d\d:\d\d:\d\d)([1-9]\d*):")
_NO_PATH = re.compile(
    # The hour of a time, a line of context, and words that end in no file's name.
    r"(?:^|[\sT\[])\d\d?$|\.\w+-\d+-|  |[=\"]| [^ .]*$| \[|^[\W\d]*$"
)
_BESIDE = re.compile(r"--$|[^\s:][^\t:]{0,400}?-\d+-|Binary file .* matches$|(?:grep|rg): ")


def is_path(text: str) -> bool:
    return _NO_PATH.search(text) is None


def parse(line: str) -> Record | None:
    hit = _HIT.match(line)
    if hit is None or not is_path(hit[1]):
        return None
    empty = dict.fromkeys(["column", "level", "code"], "")
    return {"path": hit[1], "line": hit[2], **empty, "message": line[hit.end() :]}


_RECORDS = Records(parse, _BESIDE)
looks_like = _RECORDS.looks_like


def read(text: str, reading: Reading) -> Grid:
    records = [record for _, record in _RECORDS.numbered(text, reading)]
    has_columns = all(_COLUMN.match(record["message"]) for record in records)
    for record in records:
        if has_columns:
            record["column"], _, record["message"] = record["message"].partition(":")
        record["message"] = record["message"].strip()
    return grid_of_records(records, reading)
