"""Blocks of `Key: value` lines, one a record, as in a git log or a list of packages."""

import re
from collections.abc import Iterator

from halo_format._readers.grid import Grid, grid_of
from halo_format._readers.reading import Reading, Unreadable

Record = dict[str, list[str]]

_FIELD = re.compile(r"([^\W\d][\w./()-]*(?: [\w./()-]+){0,3})[ \t]*:(?:[ \t]+(.*))?")
_COMMIT = re.compile(r"(commit) ([0-9a-f]{7,64})\b(.*)")
_SEPARATOR = re.compile(r"\s*(?:[-=_*]{3,}\s*)?")
_NESTED = re.compile(r"^[a-z][\w-]*:[ \t]*\r?\n(?: +[\w-]+:| *- )", re.MULTILINE)
"""YAML that did not parse, whose levels would be lost here."""
_BODY = "message"
_HEAD = 32_768


def looks_like(text: str) -> bool:
    head = text[:_HEAD]
    first = next((line for line in head.split("\n") if not _SEPARATOR.fullmatch(line)), "")
    if not _field(first.rstrip()) or _NESTED.search(head, 0, 2000):
        return False
    records = list(_records(head, Reading()))
    is_log = _COMMIT.match(first) is not None
    is_listing = len(records) > 1 and len(records[0].keys() & records[1].keys() - {_BODY}) > 1
    return is_log or is_listing


def read(text: str, reading: Reading) -> Grid:
    records = list(_records(text, reading))
    if not records:
        raise Unreadable("the text has no `Key: value` lines")
    names = list(dict.fromkeys(name for record in records for name in record))
    reading.spend(8 * len(names) * len(records))
    rows = [["\n".join(record.get(name, ())).strip() for name in names] for record in records]
    return grid_of(names, rows, reading)


def _field(line: str) -> tuple[str, str] | None:
    match = _COMMIT.match(line) or _FIELD.fullmatch(line)
    return (match[1], match[2] or "") if match else None


def _paragraphs(text: str, reading: Reading) -> Iterator[list[str]]:
    paragraph: list[str] = []
    for at, line in enumerate([*text.split("\n"), ""]):
        if not at % 1024:
            reading.spend(0)
        if not _SEPARATOR.fullmatch(line):
            paragraph.append(line.rstrip())
        elif paragraph:
            yield paragraph
            paragraph = []


def _records(text: str, reading: Reading) -> Iterator[Record]:
    """A paragraph opens a record if it opens with fields that the first record has.

    Any other paragraph, such as a commit's `Signed-off-by:`, goes on with the text above it.
    """
    record: Record = {}
    known: set[str] = set()
    for paragraph in _paragraphs(text, reading):
        fields = [_field(line) for line in paragraph]
        names = {field[0] for field in fields if field}
        if fields[0] and (not record or len(names & known) >= min(2, len(known))):
            *complete, record = filter(None, [record, *_split(paragraph, fields)])
            yield from complete
            known = known or set(record)
        elif record:
            is_indented = paragraph[0].startswith((" ", "\t"))
            last = _BODY if is_indented else next(reversed(record))
            lines = [line.removeprefix("    ") for line in paragraph] if is_indented else paragraph
            record.setdefault(last, []).extend(["", *lines])
    if record:
        yield record


def _split(paragraph: list[str], fields: list[tuple[str, str] | None]) -> list[Record]:
    """With no blank line between them, a record starts where the first key comes again."""
    records: list[Record] = []
    first = fields[0] and fields[0][0]
    value: list[str] = []
    has_prose = False
    for line, field in zip(paragraph, fields, strict=True):
        if field and field[0] == first:
            records.append({})
            has_prose = False
        # Once a value has run on unindented, a colon in it is only a colon.
        if field and not has_prose:
            value = records[-1].setdefault(field[0], [])
            value.append(field[1])
        else:
            has_prose |= not line.startswith((" ", "\t"))
            value.append(line.strip())
    return records
