"""RFC 8785 bytes. orjson writes them, and we correct the few places where it differs."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

import orjson

from halo_format._errors import CanonicalizationError
from halo_format._format.survey import Survey, survey, too_deep

MAX_DEPTH = 500
MAX_SAFE_INTEGER = 2**53 - 1

Writer = Callable[[Any], bytes]

_OPTIONS = orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER
_WHOLE_FLOAT_ENDING = re.compile(rb"\.0(?![0-9])")
_ODD_FLOAT = re.compile(rb"(?<![^\[:,])-?[0-9]+(?:(?:\.[0-9]+)?e[+-]?[0-9]+|\.0(?![0-9]))")
# UTF-8 lead bytes. Code point order and UTF-16 order differ only between these two ranges.
_ASTRAL_LEADS = b"\xf0\xf1\xf2\xf3\xf4"
_HIGH_BMP_KEYS = {lead: re.compile(b'%c[^"%c]*":' % (lead, lead)) for lead in b"\xee\xef"}
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def canonical(value: object) -> str:
    """The RFC 8785 text of a value.

    Raises:
        CanonicalizationError: As `canonical_bytes` does.
    """
    return canonical_bytes(value).decode()


def canonical_bytes(value: object) -> bytes:
    """The RFC 8785 text of a value, in UTF-8.

    Raises:
        CanonicalizationError: It holds NaN, an infinity, an integer beyond ±(2**53 - 1), a lone
            surrogate, a key that is not a string or a type that is not JSON, or it is nested
            more than 500 levels deep.
    """
    return writer_for(survey(value, MAX_DEPTH))(value)


def writer_for(found: Survey) -> Writer:
    """The quickest function that gives canonical bytes for any part of a surveyed value."""
    if not found.plain:
        return _write_exactly
    if not (found.whole_floats or found.rare_floats):
        return write_plain
    return lambda part: correct_floats(write_plain(part), found)


def correct_floats(data: bytes, found: Survey) -> bytes:
    """Make canonical what `write_plain` gave for a part of the surveyed value."""
    if found.rare_floats:
        return _respell(data, _ODD_FLOAT, _respell_float)
    return _respell(data, _WHOLE_FLOAT_ENDING, lambda _: b"") if found.whole_floats else data


def write_plain(value: Any) -> bytes:
    """The bytes of a value of JSON's own types: canonical, but for `correct_floats`."""
    try:
        data = orjson.dumps(value, None, _OPTIONS)
    except orjson.JSONEncodeError:
        # Either it is deeper than orjson goes, or this names the fault.
        return _write_exactly(value)
    if data.isascii() or not _may_be_misordered(data):
        return data
    return _write_exactly(value)


def read_canonical(data: bytes) -> Any:
    """Parse canonical bytes, in which a whole number beyond 2**53 can only be a float.

    Raises:
        ValueError: The bytes are not JSON.
    """
    value = orjson.loads(data)
    if b"0" * 16 in data.translate(_DIGITS_AS_ZEROS):
        return json.loads(data, parse_int=_read_whole_number)
    return value


def utf16_order(name: str) -> bytes:
    return name.encode("utf-16-be", "surrogatepass")


def _read_whole_number(digits: str) -> int | float:
    number = int(digits)
    return number if abs(number) <= MAX_SAFE_INTEGER else float(digits)


def _may_be_misordered(data: bytes) -> bool:
    return any(lead in data for lead in _ASTRAL_LEADS) and any(
        lead in data and key.search(_hide_escapes(data)) for lead, key in _HIGH_BMP_KEYS.items()
    )


def _hide_escapes(data: bytes) -> bytes:
    """A copy of the same length in which every quote opens or closes a string."""
    return data.replace(b"\\\\", b"__").replace(b'\\"', b"__") if 0x5C in data else data


def _respell(data: bytes, pattern: re.Pattern[bytes], spell: Callable[[bytes], bytes]) -> bytes:
    """Replace the pattern's matches that lie outside strings."""
    if pattern.search(data) is None:
        return data
    hidden = _hide_escapes(data)
    pieces: list[bytes] = []
    copied = counted = quotes = 0
    for match in pattern.finditer(hidden):
        start = match.start()
        quotes += hidden.count(b'"', counted, start)
        counted = start
        if quotes % 2 == 0:
            pieces += (data[copied:start], spell(match[0]))
            copied = match.end()
    pieces.append(data[copied:])
    return b"".join(pieces)


def _respell_float(text: bytes) -> bytes:
    return _write_float(float(text))


def _write_float(number: float) -> bytes:
    if not math.isfinite(number):
        raise CanonicalizationError(f"{number} is not a JSON number")
    if number == 0:
        return b"0"
    mantissa, _, power = float.__repr__(number).partition("e")
    if not power:
        return mantissa.removesuffix(".0").encode()
    exponent = int(power)
    if not -7 < exponent < 21:
        return f"{mantissa}e{exponent:+}".encode()
    sign = "-" if number < 0 else ""
    digits = mantissa.lstrip("-").replace(".", "")
    if exponent < 0:
        return f"{sign}0.{'0' * (-exponent - 1)}{digits}".encode()
    return f"{sign}{digits.ljust(exponent + 1, '0')}".encode()


def _write_string(text: str) -> bytes:
    try:
        return orjson.dumps(str.__str__(text))
    except orjson.JSONEncodeError:
        raise CanonicalizationError(f"the string {text[:40]!a} has a lone surrogate") from None


def _write_exactly(value: Any, room: int = MAX_DEPTH) -> bytes:
    if isinstance(value, str):
        return _write_string(value)
    if value is None or isinstance(value, bool):
        return orjson.dumps(value)
    if isinstance(value, int):
        if abs(value) > MAX_SAFE_INTEGER:
            shown = int(value) if value.bit_length() < 256 else f"of {value.bit_length()} bits"
            raise CanonicalizationError(f"the integer {shown} is beyond ±(2**53 - 1)")
        return b"%d" % value
    if isinstance(value, float):
        return _write_float(value)
    if not isinstance(value, (dict, list, tuple)):
        raise CanonicalizationError(f"{type(value).__name__} is not a JSON type")
    if room == 0:
        raise too_deep(MAX_DEPTH)
    # Loops, since a comprehension would double the stack that each level takes.
    members = []
    if not isinstance(value, dict):
        for item in value:
            members.append(_write_exactly(item, room - 1))
        return b"[%b]" % b",".join(members)
    for key in sorted_names(value):
        members.append(b"%b:%b" % (_write_string(key), _write_exactly(value[key], room - 1)))
    return b"{%b}" % b",".join(members)


def sorted_names(members: dict[str, Any]) -> list[str]:
    """An object's keys in canonical order.

    Raises:
        CanonicalizationError: One is not a string.
    """
    try:
        is_ascii = "".join(members).isascii()
    except TypeError:
        key = next(key for key in members if not isinstance(key, str))
        raise CanonicalizationError(f"the key {key!r} is not a string") from None
    return sorted(members) if is_ascii else sorted(members, key=utf16_order)
