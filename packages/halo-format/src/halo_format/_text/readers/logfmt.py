"""logfmt: lines of `key=value` pairs."""

import json
import re

from halo_format._text.readers.records import Record, Records

_PAIR = re.compile(r' *([^\s="]+)=(?:"([^"\\]*(?:\\.[^"\\]*){0,9999})"|([^\s"]*))(?: +|$)')
_KEY = re.compile(r"[^\W\d][\w./-]*|@\w+")


def _parse(line: str) -> Record | None:
    record: Record = {}
    at = 0
    while at < len(line):
        pair = _PAIR.match(line, at)
        if pair is None:
            return None
        key, quoted, bare = pair.groups()
        if key in record:
            key = f"{key}_{len(record) + 1}"
        record[key] = _unquoted(quoted) if quoted else bare or ""
        at = pair.end()
    return record if len(record) > 1 and _KEY.fullmatch(next(iter(record))) else None


def _unquoted(text: str) -> str:
    """Its escapes are mostly those of JSON. A value with any other stays as it is written."""
    try:
        return str(json.loads(f'"{text}"', strict=False)) if "\\" in text else text
    except ValueError:
        return text


READER = Records(_parse)
