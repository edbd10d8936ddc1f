"""Data that a server printed with Python's `repr`, as database servers print their rows.

The text is parsed and never run: nothing is called but the constructors listed here.
"""

import ast
import base64
import datetime
import json
import re
from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo


def _fixed_offset(offset: int | datetime.timedelta, name: object = None) -> datetime.timezone:
    """psycopg2's time zone, whose offset is in minutes before its version 2.9."""
    if isinstance(offset, int):
        offset = datetime.timedelta(minutes=offset)
    return datetime.timezone(offset)


def _decimal(digits: str) -> int | float | None:
    if digits.lstrip("-").isdecimal():
        return int(digits)
    return None if digits == "NaN" else float(digits)


def _timestamp(text: str, tz: object = None) -> datetime.datetime:
    return datetime.datetime.fromisoformat(text)


# By the last part of the name, so that `datetime.date` and `date` are one.
_CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    "date": datetime.date,
    "datetime": datetime.datetime,
    "time": datetime.time,
    "timedelta": datetime.timedelta,
    "timezone": datetime.timezone,
    "ZoneInfo": ZoneInfo,
    "tzutc": lambda: datetime.UTC,
    "FixedOffsetTimezone": _fixed_offset,
    "Timestamp": _timestamp,
    "Decimal": _decimal,
    "Decimal128": _decimal,
    "bytearray": lambda value: value,
    "set": set,
    "frozenset": frozenset,
    "OrderedDict": dict,
    "RealDictRow": dict,
}
_CONSTANTS = {
    "utc": datetime.UTC,
    "UTC": datetime.UTC,
    "True_": True,
    "False_": False,
    "nan": None,
    "NaT": None,
}
# Strings are matched only so that they are skipped.
_PYTZ_ZONE = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|tzinfo=<(UTC|\w+TzInfo '([^']+)'[^>]*)>"""
)


def read_printed(text: str) -> Any:
    """The JSON form of a printed value.

    Raises:
        ValueError: The text is no such value, or the value has no JSON form.
    """
    try:
        if "tzinfo=<" in text:
            text = _PYTZ_ZONE.sub(_as_python, text)
        value = _value(ast.parse(text, mode="eval").body)
        return json.loads(json.dumps(value, allow_nan=False, default=_json))
    except Exception as error:  # The parser and the constructors raise many kinds between them.
        raise ValueError("not a printed Python value") from error


def _as_python(match: re.Match[str]) -> str:
    """pytz, which DuckDB uses, prints a time zone in angle brackets."""
    if match[1] is None:
        return match[0]
    return f"tzinfo=ZoneInfo({match[2]!r})" if match[2] else "tzinfo=UTC"


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.List(items):
            return [_value(item) for item in items]
        case ast.Tuple(items):
            return tuple(_value(item) for item in items)
        case ast.Set(items):
            return {_value(item) for item in items}
        case ast.Dict(keys, values):
            return {_key(key): _value(item) for key, item in zip(keys, values, strict=True)}
        case ast.Name(name) | ast.Attribute(_, name):
            return _CONSTANTS[name]
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return _constructed(name, node)
    return ast.literal_eval(node)


def _key(node: ast.expr | None) -> Any:
    key = () if node is None else _value(node)
    return key if key is None or isinstance(key, str | int | float) else _json(key)


def _constructed(name: str, call: ast.Call) -> Any:
    args = [_value(arg) for arg in call.args]
    fields = {keyword.arg or "": _value(keyword.value) for keyword in call.keywords}
    if name in _CONSTRUCTORS:
        return _CONSTRUCTORS[name](*args, **fields)
    if name[0].isupper() or ast.unparse(call.func).startswith("np."):
        if len(args) == 1 and not fields:  # UUID('...'), ObjectId('...'), np.int64(7)
            return args[0]
        if fields and not args:  # Row(id=7), or any named tuple or dataclass
            return fields
    raise ValueError(f"{name}(...) is no data")


def _json(value: object) -> Any:
    """What stands for a value that JSON lacks."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        from pydantic_core import to_jsonable_python

        return to_jsonable_python(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")
