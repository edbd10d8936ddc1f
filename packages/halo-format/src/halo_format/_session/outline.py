"""The lines that a shape map can draw on. Each is worked out only when there is room for it."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from halo_format._errors import HaloError
from halo_format._format.nodes import kind_of
from halo_format._query.names import literal, preview, step
from halo_format._query.table import is_table, read_csv
from halo_format._query.text import read_json
from halo_format._values.plain import plain_json

ROOT = "\0"
"""Stands for the map's id. Data cannot hold it, since all data is shown as JSON."""

_MAX_ITEMS = 100_000
_SAMPLE_BLOCKS = 100
_MAX_KEY_LENGTH = 120
_MAX_PARSED_TEXT = 4_000_000
_TABLE_SAMPLE = 8000
_FEW_VALUES = 10
_WIDE_OBJECT = 30
_WIDTH = 60
_KINDS = {
    dict: "object",
    list: "array",
    tuple: "array",
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    type(None): "null",
}


@dataclass(frozen=True)
class Line:
    text: str
    children: Iterator["Line"] = field(default_factory=lambda: iter(()))
    count: int = 0
    """How many children stand for fields, which must be owned up to if left out."""
    rest: str = ""
    """A ref that names them all."""
    urgency: float = 0
    """How much sooner than others at their depth the children are shown."""


def describe_root(value: Any) -> Line:
    if isinstance(value, str):
        return Line(f"string, {_text_size(value)}", _text_lines(value))
    if isinstance(value, dict):
        summary = f"object, {len(value)} key{'s' * (len(value) != 1)}"
        return _object(summary, ROOT, value)
    if isinstance(value, (list, tuple)):
        summary = f"array, {len(value)} item{'s' * (len(value) != 1)}"
        return Line(summary, iter([_array(ROOT, value)] if value else []))
    return Line(f"{kind_of(value)} {preview(value, _WIDTH)}")


def _member(ref: str, value: Any) -> Line:
    if isinstance(value, str) and len(value) > 2 * _WIDTH:
        ends = f"{literal(value[:_WIDTH])} … {literal(value[-_WIDTH // 2 :])}"
        return Line(f"{ref}  string  {_text_size(value)}  {ends}", _readings(ref, value))
    if not isinstance(value, (dict, list, tuple)):
        return Line(f"{ref}  {kind_of(value)}  {preview(value, 2 * _WIDTH)}")
    shape = f"object{{{len(value)}}}" if isinstance(value, dict) else f"array[{len(value)}]"
    if len(value) <= 10 and "…" not in (whole := preview(value, 3 * _WIDTH // 2)):
        return Line(f"{ref}  {shape}  {whole}")
    if isinstance(value, dict):
        return _object(f"{ref}  {shape}", ref, value)
    return _array(ref, value)


def _object(text: str, ref: str, members: dict[str, Any]) -> Line:
    keys = (key for key in members if len(key) <= _MAX_KEY_LENGTH)
    lines = (_member(ref + step(key), members[key]) for key in keys)
    values = list(members.values())
    if len(members) <= _WIDE_OBJECT or len({_KINDS[each] for each in set(map(type, values))}) > 1:
        return Line(text, lines, len(members), f"keys({ref})")
    # Many values of one type are a table by key: a few keys, and the columns, say more.
    table = _items(f"{ref}.*  ", f"values({ref})", values)
    few = (Line(line.text) for line in islice(lines, 5))
    return Line(text, chain([table], few), len(members) + 1, f"keys({ref})", urgency=0.5)


def _array(ref: str, items: Sequence[Any]) -> Line:
    if not items:
        return Line(f"{ref}  array[0]")
    return _items(f"{ref}  array[{len(items)}] of ", ref, items)


def _items(opening: str, ref: str, items: Sequence[Any]) -> Line:
    """A line about all the items of `ref`, above lines for their fields."""
    values = _sample(items)
    line = _column(opening, f"{ref}[]", values, len(values))
    sampled = f"  (judged by {len(values)} of them)" if len(values) < len(items) else ""
    return replace(line, text=line.text + sampled, urgency=0.6)


def _sample(items: Sequence[Any]) -> Sequence[Any]:
    if len(items) <= _MAX_ITEMS:
        return items
    # Blocks, because a fixed stride can fall in step with a pattern in the data.
    size = _MAX_ITEMS // _SAMPLE_BLOCKS
    starts = (n * (len(items) - size) // (_SAMPLE_BLOCKS - 1) for n in range(_SAMPLE_BLOCKS))
    return [item for start in starts for item in items[start : start + size]]


def _column(opening: str, ref: str, values: Sequence[Any], total: int) -> Line:
    """The values that one field takes among `total` items."""
    types = set(map(type, values))
    kinds = sorted({_KINDS[each] for each in types}, key=lambda kind: (kind == "null", kind))
    text = opening + "|".join(kinds)
    if len(values) < total:
        text += f" (in {len(values)} of {total})"
    if kinds == ["null"]:
        return Line(text)
    if "null" in kinds:
        values = [value for value in values if value is not None]
    if set(kinds) <= {"array", "null"} and type(next(chain.from_iterable(values), None)) is dict:
        inner = list(islice(chain.from_iterable(values), _MAX_ITEMS))
        return _fields(f"{text} of object", f"{ref}[]", _only(dict, inner))
    if dict in types:
        return _fields(text, ref, values if len(types) == 1 else _only(dict, values))
    return Line(f"{text}  {_examples(values, types - {type(None)})}".rstrip())


def _only(kind: type, values: Sequence[Any]) -> list[Any]:
    return [value for value in values if type(value) is kind]


def _fields(text: str, ref: str, rows: Sequence[dict[str, Any]]) -> Line:
    keys = list(rows[0])
    rest = f"keys({ref} | [?type(@)=='object'] | [0])"
    if len(set().union(*rows)) > len(keys):
        keys = list(dict.fromkeys(chain.from_iterable(rows)))
        rest = f"unique({ref} | [?type(@)=='object'].keys(@)[])"

    def lines() -> Iterator[Line]:
        for key in keys:
            if len(key) <= _MAX_KEY_LENGTH:
                yield _column(f"{ref}{step(key)}  ", ref + step(key), _cells(rows, key), len(rows))

    return Line(text, lines(), len(keys), rest, urgency=0.3)


def _cells(rows: Sequence[dict[str, Any]], key: str) -> list[Any]:
    try:
        return list(map(itemgetter(key), rows))
    except KeyError:
        return [row[key] for row in rows if key in row]


def _examples(values: Sequence[Any], types: set[type]) -> str:
    if types == {bool}:
        return "" if len(set(values)) > 1 else literal(values[0])
    if (
        types.isdisjoint((list, tuple))
        and len(set(values[:: len(values) // 50 + 1])) <= _FEW_VALUES
    ):
        distinct = dict.fromkeys(values)
        if len(distinct) <= min(_FEW_VALUES, (len(values) + 1) * 2 // 3):
            listed = " | ".join(preview(each, _WIDTH // 2 + 10) for each in distinct)
            if len(listed) <= 4 * _WIDTH:
                return listed
    if types <= {int, float}:
        return f"{preview(min(values), 24)} to {preview(max(values), 24)}"
    return f"like {preview(next((each for each in values if each), values[0]), _WIDTH * 2 // 3)}"


def _text_size(text: str) -> str:
    lines = text.count("\n") + (not text.endswith("\n")) if text else 0
    return f"{len(text)} chars, {lines} line{'s' * (lines != 1)}"


def _text_lines(text: str) -> Iterator[Line]:
    """A text's start and end, and the refs that read it."""
    width = max(min(len(text) // 16, 4 * _WIDTH), 1)
    head, tail = text[:width], text[-width:]
    yield Line(f"chars({ROOT}, 0, {len(head)})  head  {literal(head)}")
    yield Line(f"chars({ROOT}, -{len(tail)})  tail  {literal(tail)}")
    yield from _readings(ROOT, text)
    yield Line(f"grep({ROOT}, 'regex')  matching lines, with their numbers")
    yield Line(f"lines({ROOT}, 1, 40)  those lines")


def _readings(ref: str, text: str) -> Iterator[Line]:
    """What the text holds, if it is JSON, JSON Lines or a table."""
    with contextlib.suppress(HaloError, RecursionError):
        if text[:100].lstrip("\ufeff \t\r\n")[:1] in ("[", "{"):
            if len(text) <= _MAX_PARSED_TEXT:
                yield _member(f"json({ref})", plain_json(read_json(text)))
        elif is_table(text) and len(text) <= _MAX_PARSED_TEXT * 4:
            sample = (
                text if len(text) <= _TABLE_SAMPLE else text[: text.rfind("\n", 0, _TABLE_SAMPLE)]
            )
            if rows := read_csv(sample):
                line = _items(f"csv({ref})  array of ", f"csv({ref})", rows)
                sampled = f"  (judged by the first {len(rows)})" if sample is not text else ""
                yield replace(line, text=line.text + sampled)
