"""What compilers and linters print: `path:line:column: level: message`, and `tsc`'s two forms."""

import re

from halo_format._text.readers import hits
from halo_format._text.readers.records import Record, Records, first_lines

_LEVEL = r"(?:fatal )?(?P<level>(?i:error|warning|note|info|hint|help|remark))"
_PLACE = re.compile(
    rf"(?P<path>{hits.PATH})"
    r"(?::(?P<line>\d+)(?::(?P<column>\d+)(?::\d+:\d+(?=: [a-z]+: ))?)?(?::| -)"
    r"|\((?P<row>\d+)(?:,(?P<at>\d+)(?:,\d+,\d+)?)?\) ?:) (?=\S)"
)
_WHOLE_FILE = re.compile(rf"(?P<path>[^\s:]+): (?={_LEVEL}: )")
_NO_FILE = re.compile(r"(?P<path>)(?=(?:error|warning) [A-Z]+\d+: )")
_OPENING = re.compile(
    rf"{_LEVEL}(?:\[(?P<code>[\w-]+)\]| (?P<number>[A-Z]+\d+))?: *"
    r"|(?P<rule>[A-Z]{1,5}\d{3,5}):? (?:\[\*\] )?"
)
_CLOSING_CODE = re.compile(rf" +\[(?:{_LEVEL}/)?(?P<code>[\w=+@./-]+)\]$")
_BESIDE = re.compile(
    # Quoted source, and what leads up to a diagnostic.
    r"\s|(?:Found )?\d+ |In file included from |\S+: (?:In |At |  )|# |\*{5,} Module "
    # What make says between the compiler's lines.
    r"|g?make(?:\[\d+\])?: |(?:\S*/)?(?:cc|c\+\+|gcc|g\+\+|clang(?:\+\+)?) |cc1\w*: "
    r"|compilation terminated"
)


def _parse(line: str) -> Record | None:
    is_indented, line = line.startswith(" "), line.lstrip(" ")
    place = _NO_FILE.match(line) or _PLACE.match(line) or _WHOLE_FILE.match(line)
    if place is None or (place["path"] and not hits.is_path(place["path"])):
        return None
    where = place.groupdict()
    message, level, code = line[place.end() :].rstrip(), "", ""
    if opening := _OPENING.match(message):
        level = (opening["level"] or "").lower()
        code = opening["code"] or opening["number"] or opening["rule"] or ""
        message = message[opening.end() :]
    # Quoted source is indented too.
    if is_indented and not (level and place.re is _PLACE and " " not in place["path"]):
        return None
    closing = None if code else _CLOSING_CODE.search(message, max(len(message) - 80, 0))
    if closing:
        level = level or (closing["level"] or "").lower()
        code, message = closing["code"], message[: closing.start()]
    return {
        "path": place["path"],
        "line": where.get("line") or where.get("row") or "",
        "column": where.get("column") or where.get("at") or "",
        "level": level,
        "code": code,
        "message": message,
    }


_RECORDS = Records(_parse, _BESIDE.match)
read = _RECORDS.read


def looks_like(text: str) -> bool:
    """A search hit differs by having no one space before its text."""
    if not _RECORDS.looks_like(text):
        return False
    lines = first_lines(text)
    others = [line for line in lines if not _PLACE.match(line.lstrip())]
    are_hits = sum(bool(hits.parse(line)) and not _BESIDE.match(line) for line in others)
    return 10 * are_hits < len(lines) - len(others)
