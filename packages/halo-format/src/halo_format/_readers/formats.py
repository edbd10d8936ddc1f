"""The formats that `data` reads, and how it tells which one a text is in.

To add one, write a module with `looks_like` and `read`, and give it a row in `FORMATS`.
"""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from halo_format._errors import HaloError, InvalidRef, LimitExceeded
from halo_format._query.names import preview
from halo_format._readers import (
    blocks,
    columns,
    csv,
    json,
    json_in_text,
    json_lines,
    python,
    table,
    toml,
    xml,
    yaml,
)
from halo_format._readers.grid import Grid
from halo_format._readers.reading import MOST_OF_IT, Reading, Spend, Unreadable, line_at

_MB = 1_000_000
_SAMPLE = 200_000


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    looks_like: Callable[[str], bool]
    """A quick look, which loads no parser."""
    read: Callable[[str, Reading], Any]
    checked: int
    """The longest text that a map has the time to read whole."""
    sampled: int = 0
    """Beyond that, the longest that a map judges by its start. Only a reader that nothing further
    on can make fail has one, and it is what that reader manages within a query's limits."""


# In the order in which they are tried.
FORMATS = [
    Format("jsonl", "JSON Lines", json_lines.looks_like, json_lines.read, _MB, 40 * _MB),
    Format("json", "JSON", json.looks_like, json.read, 8 * _MB),
    Format("python", "a Python literal", python.looks_like, python.read, 700_000, 5 * _MB),
    Format("xml", "XML", xml.looks_like, xml.read, 4 * _MB),
    Format("toml", "TOML", toml.looks_like, toml.read, 600_000),
    Format("yaml", "YAML", yaml.looks_like, yaml.read, 3 * _MB),
    Format("blocks", "key: value blocks", blocks.looks_like, blocks.read, _MB, 20 * _MB),
    Format("table", "a table", table.looks_like, table.read, _MB, 20 * _MB),
    Format("columns", "a table", columns.looks_like, columns.read, 4 * _MB),
    Format("csv", "CSV", csv.looks_like, csv.read, _MB, 120 * _MB),
    Format("json", "JSON", json_in_text.looks_like, json_in_text.read, 8 * _MB),
]
# Where a text fails as one of these documents, what a looser format finds may be a piece of it.
_DOCUMENTS = ("xml", "toml", "yaml")
_FOUND_IN_ANYTHING = ("csv", "json")
_SYNONYMS = {
    "yml": "yaml",
    "ndjson": "jsonl",
    "jsonlines": "jsonl",
    "json lines": "jsonl",
    "markdown": "table",
    "md": "table",
    "box": "table",
    "py": "python",
    "tsv": "\t",
}
# "Commit history:", or "Contents of https://example.com/a.csv:".
_INTRODUCTION = re.compile(
    r"(?:[^\s#\[{<|\"'-][^\n]{0,200}? [^\n]{0,400}:\r?\n){1,3}(?:\r?\n)*(?![ \t])"
)
_FENCED = re.compile(r"^```+[ \t]*\w*[ \t]*\r?\n", re.MULTILINE)
_TAGGED = re.compile(r"^<([\w-]+)>[ \t]*\r?\n", re.MULTILINE)


@dataclass(frozen=True)
class Found:
    title: str
    value: Any
    """Plain, or a `Grid`."""
    notes: list[str]
    """A grid may add to these as its columns are read."""
    share: float
    """How much of the text it takes up."""
    is_sample: bool = False

    def plain(self) -> Any:
        return self.value.objects() if isinstance(self.value, Grid) else self.value


@dataclass(frozen=True)
class _Region:
    text: str
    first_line: int
    share: float


def find_data(text: str, spend: Spend) -> Found:
    """The data in a text, in the first format that fits it.

    Raises:
        Unreadable: None does.
    """
    return _find(text, functools.partial(_read, spend=spend))


def read_as(text: str, name: str, spend: Spend, header: int | None = None) -> Found:
    """The data in a text of this format, or with this delimiter.

    Raises:
        InvalidRef: There is no such format.
        Unreadable: The text is not in it.
    """
    name = _SYNONYMS.get(name.lower(), name.lower())
    is_delimiter = len(name) == 1 or name == r"\t"
    formats = [each for each in FORMATS if each.name == ("csv" if is_delimiter else name)]
    if not formats:
        raise InvalidRef(f"There is no format {preview(name, 30)}. Formats: {_NAMES}.")
    if formats[0].name == "csv":
        read = functools.partial(csv.read, delimiter=name if is_delimiter else None, header=header)
        formats = [replace(formats[0], read=read)]
    elif header is not None:
        raise InvalidRef("Only CSV takes the line of its header, as in data(m1, 'csv', 3).")
    regions = list(_regions(text))
    whole = regions[-1]
    faults = []
    for each in formats:
        likely = [region for region in regions if header is None and each.looks_like(region.text)]
        for region in dict.fromkeys([*likely, whole]):
            try:
                return _read(each, region, spend)
            except Unreadable as error:
                faults.append(str(error))
    raise Unreadable(f"It cannot be read so: {faults[0]}. Try grep or lines.")


def glance(text: str, spend: Spend) -> Found | None:
    """What `find_data` will give, if that is sure and soon known. Its value is plain."""

    def read(each: Format, region: _Region) -> Found:
        if len(region.text) <= each.checked:
            found = _read(each, region, spend)
        elif len(region.text) <= each.sampled:
            found = replace(_read(each, _start_of(each, region), spend), is_sample=True)
        else:
            raise LimitExceeded("the text is too long")
        return replace(found, value=found.plain())

    with contextlib.suppress(HaloError):
        return _find(text, read)
    return None


_NAMES = ", ".join(dict.fromkeys([*(each.name for each in FORMATS), "tsv"]))


def _find(text: str, read: Callable[[Format, _Region], Found]) -> Found:
    faults: dict[str, str] = {}
    minor: list[Found] = []
    for region in _regions(text):
        for each in FORMATS:
            if not each.looks_like(region.text):
                continue
            try:
                found = read(each, region)
            except Unreadable as error:
                faults.setdefault(each.name, f"As {each.title}, {error}.")
                continue
            if each.name in _FOUND_IN_ANYTHING:
                found.notes.extend(faults[name] for name in _DOCUMENTS if name in faults)
            if found.share >= MOST_OF_IT:
                return found
            minor.append(found)
    if minor and faults.keys().isdisjoint(_DOCUMENTS):
        return max(minor, key=lambda found: found.share)
    raise Unreadable(
        " ".join(["No data was found in the text.", *list(faults.values())[:1]])
        + f" Try outline, grep or lines, or name its format, as in data(m1, 'csv'): {_NAMES}."
    )


def _read(each: Format, region: _Region, spend: Spend) -> Found:
    reading = Reading(spend, first_line=region.first_line)
    spend(0)
    try:
        value = each.read(region.text, reading)
    except RecursionError:
        raise Unreadable("the text is nested too deeply") from None
    return Found(each.title, value, reading.notes, region.share * reading.share)


def _start_of(each: Format, region: _Region) -> _Region:
    sample = python.start_of if each.name == "python" else _whole_lines
    return replace(region, text=sample(region.text, _SAMPLE))


def _whole_lines(text: str, length: int) -> str:
    return text[: text.rfind("\n", 0, length) + 1]


def _regions(text: str) -> Iterator[_Region]:
    """Where the data may be: in a fence or tags, after an introduction, or in the whole text."""
    text = text.removeprefix("\ufeff")
    if "\n" not in text:
        text = text.replace("\r", "\n")

    def region(start: int, stop: int) -> _Region:
        return _Region(
            text[start:stop], line_at(text, start, Reading()), (stop - start) / len(text)
        )

    for pattern in (_FENCED, _TAGGED):
        opening = pattern.search(text, 0, 2000)
        if opening and (pattern is _FENCED or text[opening.end() :][:50].lstrip()[:1] != "<"):
            closing = text.find(
                "\n```" if pattern is _FENCED else f"\n</{opening[1]}>", opening.end()
            )
            if closing - opening.end() > len(text) * MOST_OF_IT:
                yield region(opening.end(), closing + 1)
    if (introduction := _INTRODUCTION.match(text)) and introduction.end() < len(text):
        yield replace(region(introduction.end(), len(text)), share=1)
    yield _Region(text, 1, 1)
