"""JSON that stands in prose, between tags or in a code fence."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from halo_format._text.readers.json import decoder
from halo_format._text.readers.reading import LEAST_SHARE, Reading, Unreadable, line_at

# Not `[1]`, which is a footnote, nor the `["key"]` of a subscript.
_OPENING = re.compile(r'\{\s*"|(?<![\w\])])\[\s*(?:[\[{"]|-?[0-9.]+\s*,)')
_MEMBER_ENDS = re.compile(r'\s*(?:,\s*[\[{"]|[\]}])')
_FIRST_TRY = 2048
_BROKEN_AFTER = 200


class _Value(NamedTuple):
    size: int
    start: int
    value: Any


def looks_like(text: str) -> bool:
    return _OPENING.search(text, 0, 100_000) is not None


def read(text: str, reading: Reading) -> Any:
    """The value that outweighs the others together, or else an array of them all."""
    broken: list[int] = []
    found = list(_values(text, reading, broken))
    if sum(each.size for each in found) < LEAST_SHARE * len(text) and not reading.is_named:
        # Source code and prose have scraps that pass for JSON.
        found = [each for each in found if _stands_alone(text, each)]
    if not found:
        raise Unreadable("the text has no JSON object or array of its own")
    largest, total = max(found, key=lambda each: each.size), sum(each.size for each in found)
    is_alone = largest.size > 2 * (total - largest.size)
    reading.share = (largest.size if is_alone else total) / len(text)
    if not is_alone:
        line, counted = reading.first_line, 0
        for start in broken if reading.share >= LEAST_SHARE else ():
            line, counted = line + text.count("\n", counted, start), start
            reading.damaged(line, "its JSON is broken")
        reading.note(f"The text has {len(found)} JSON values, and this is an array of them.")
        return [each.value for each in found]
    if len(found) > 1:
        line = line_at(text, largest.start, reading)
        reading.note(f"This is the largest of the text's {len(found)} JSON values, at line {line}.")
    return largest.value


def _stands_alone(text: str, value: _Value) -> bool:
    start, stop = value.start, value.start + value.size
    opens_line = not start or text[start - 1] == "\n"
    return opens_line and text[stop : stop + 1] in ("", "\r", "\n")


def _values(text: str, reading: Reading, broken: list[int]) -> Iterator[_Value]:
    """`broken` gains the start of each object that can't be read."""
    decode = decoder(reading).raw_decode
    at = 0
    while opening := _OPENING.search(text, at):
        reading.spend(0)
        start, width = opening.start(), _FIRST_TRY
        while True:
            # An error counts the lines before it, so each try gets no more text than it needs.
            piece = text[start : start + width]
            try:
                value, size = decode(piece)
            except json.JSONDecodeError as error:
                is_cut = error.pos > width - 16 or error.msg.startswith("Unterminated")
                if is_cut and start + width < len(text):
                    width *= 64
                    continue
                if error.pos > _BROKEN_AFTER:
                    line = line_at(text, start + error.pos, reading)
                    raise Unreadable(f"its JSON breaks off at line {line} ({error.msg})") from None
                broken += [start] * piece.startswith("{")
                # A string that is not closed runs on into the next line's value.
                at = start + (piece.rfind("\n", 0, error.pos) + 1 or max(error.pos, 1))
            except ValueError as error:
                raise Unreadable(f"its JSON cannot be read ({error})") from None
            else:
                at = start + size
                # A member of something broken would pass for the whole.
                if not _MEMBER_ENDS.match(text, at):
                    yield _Value(size, start, value)
            break
