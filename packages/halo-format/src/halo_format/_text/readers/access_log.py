"""A web server's access log, in the common or the combined format."""

import re

from halo_format._text.readers.records import Record, Records

_QUOTED = r'[^"\\]*(?:\\.[^"\\]*){0,9999}'
_LINE = re.compile(
    r"(?P<host>\S+) (?P<ident>\S+) (?P<user>[^\[]{1,200}) \[(?P<time>\d\d/\w{3}/\d{4}[^\]]{9,15})\]"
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


READER = Records(_parse)
