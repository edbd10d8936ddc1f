"""TOML. Dates and times become ISO 8601 text."""

import re
import sys
from typing import Any

from halo_format._text.readers.reading import BreaksOff, Reading, Unreadable
from halo_format._values.plain import convert

_KEY = r"""(?:[\w-]+|"[^"\n]*"|'[^'\n]*')"""
_OPENING = re.compile(
    rf"\s*(?:\[\[? *{_KEY}(?: *\. *{_KEY})* *\]\]?\s*(?:#|$)|{_KEY}(?:\.{_KEY})* *= *\S)"
)
# The parser's time and memory grow with the square of a key's parts.
_LONG_KEY = re.compile(rf"^[ \t\[]*(?:{_KEY}[ \t]*\.[ \t]*){{100}}", re.MULTILINE)
_LINE = re.compile(r"line (\d+)")
_MAX_LENGTH = 8_000_000


def looks_like(text: str) -> bool:
    if text.startswith("#!"):
        return False
    lines = (line for line in text[:16_384].split("\n") if line.strip()[:1] not in ("", "#"))
    # Excel names a CSV file's delimiter as `sep=;`.
    return _OPENING.match(first := next(lines, "")) is not None and first.rstrip()[:-1] != "sep="


def start_of(text: str, length: int) -> str:
    """Its first tables."""
    stop = text.rfind("\n[", 0, length)
    return text[: (stop if stop > 0 else text.rfind("\n", 0, length)) + 1]


def read(text: str, reading: Reading) -> Any:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    def number(digits: str) -> Any:
        if digits.endswith(("nan", "inf")):
            return None if digits.endswith("nan") else float(digits)
        return reading.number(digits.replace("_", ""))

    if len(text) > _MAX_LENGTH or _LONG_KEY.search(text):
        raise Unreadable(f"TOML may be {_MAX_LENGTH:,} characters long, and a key have 100 parts")
    try:
        return convert(tomllib.loads(text, parse_float=number))
    except ValueError as error:
        problem, _, place = str(error).rpartition(" (at ")
        line = _LINE.match(place)
        above = int(line[1]) - 1 if line else text.rstrip().count("\n")
        problem = f"the text is not TOML ({problem or error})"
        raise BreaksOff(problem, reading.first_line + above) from None
