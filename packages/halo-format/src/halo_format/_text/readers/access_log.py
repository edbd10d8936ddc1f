"""A web server's access log, in the common or the combined format."""

import re

from halo_format._text.readers.grid import Grid, grid_of_records
from halo_format._text.readers.reading import Reading, line_at
from halo_format._text.readers.records import Record, Records

_QUOTED = r'[^"\\]*(?:\\.[^"\\]*){0,9999}'
_LINE = re.compile(
    r"(?P<host>\S+) (?P<ident>\S+) (?P<user>-|(?!- )[^\[]{1,200})"
    r" \[(?P<time>\d\d/\w{3}/\d{4}[^\]]{9,15})\]"
    rf' "(?P<request>{_QUOTED})" (?P<status>\d{{3}}) (?P<bytes>\d+|-)'
    rf'(?: "(?P<referer>{_QUOTED})" "(?P<user_agent>{_QUOTED})"(?: (?P<extra>.+))?'
    r'| (?P<more>[^"]+))? *'
)
_REQUEST = re.compile(r"([A-Z-]+) (.+?)(?: (HTTP/[\d.]+))?")


def _parse(line: str) -> Record | None:
    match = _LINE.fullmatch(line)
    if match is None:
        return None
    record: Record = {}
    for name, cell in match.groupdict().items():
        if name == "request":
            # A server logs whatever it is sent. What is no request is kept as the path.
            request = _REQUEST.fullmatch(cell)
            parts = request.groups("") if request else ("", "" if cell == "-" else cell, "")
            record.update(zip(("method", "path", "protocol"), parts, strict=True))
        elif cell is not None:
            record["extra" if name == "more" else name] = "" if cell == "-" else cell
    return record


_RECORDS = Records(_parse)
looks_like = _RECORDS.looks_like


def read(text: str, reading: Reading) -> Grid:
    records = dict(_RECORDS.numbered(text, reading))
    # A combined line that is cut short would pass for a common one.
    last = line_at(text, len(text), reading)
    common = [number for number, record in records.items() if "referer" not in record]
    if len(records) > 1 and common == [last]:
        reading.damaged(records.popitem()[0], "the line is cut short")
    return grid_of_records(list(records.values()), reading)
