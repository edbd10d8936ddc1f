"""Data that a server printed with Python's `repr`, as database servers print their rows.

The text is parsed and never run: nothing is called but the constructors listed here.
"""

import ast
import base64
import builtins
import contextlib
import datetime
import inspect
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


def _decimal(digits: str) -> int | float | str | None:
    if digits.lstrip("-").isdecimal():
        return int(digits)
    if digits.endswith("Infinity"):
        return digits
    return None if digits == "NaN" else float(digits)


def _timestamp(text: str, tz: object = None) -> str:
    """pandas prints more digits than a `datetime` holds."""
    return re.sub(r"([+-]\d\d)(\d\d)$", r"\1:\2", text.replace(" ", "T"))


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
    "set": list,
    "frozenset": list,
    "dict": dict,
    "Counter": dict,
    "OrderedDict": dict,
    "RealDictRow": dict,
}
_WRAPPER = re.compile(
    r"UUID|ObjectId|(?:Pure)?(?:Posix|Windows)?Path|IPv[46](?:Address|Network|Interface)|Int64"
    r"|deque|bytearray|array|u?int\d+|float\d+|str_|bool_"
)
"""The calls whose one argument is their value."""
_CONSTANTS = {
    "utc": datetime.UTC,
    "UTC": datetime.UTC,
    "True_": True,
    "False_": False,
    "nan": None,
    "NaT": None,
    "inf": "Infinity",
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
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Set(items):
            return sorted(map(_value, items), key=repr)
        case ast.UnaryOp(ast.USub(), ast.Name("inf")):
            return "-Infinity"
        case ast.Dict(keys, values):
            return {_key(key): _value(item) for key, item in zip(keys, values, strict=True)}
        case ast.Name(name) | ast.Attribute(_, name):
            return _CONSTANTS[name]
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return _call(name, node)
    return ast.literal_eval(node)


def _key(node: ast.expr | None) -> Any:
    key = () if node is None else _value(node)
    return key if key is None or isinstance(key, str | int | float) else _json(key)


def _call(name: str, call: ast.Call) -> Any:
    """The value of a call that we know, and the text of any other."""
    if isinstance(call.func, ast.Name) and inspect.isbuiltin(getattr(builtins, name, None)):
        raise ValueError(f"{name}(...) is no data")
    if not all(part.isidentifier() for part in ast.unparse(call.func).split(".")):
        raise ValueError("a method's result is no data")
    with contextlib.suppress(TypeError, KeyError):
        fields = {keyword.arg or "": keyword.value for keyword in call.keywords}
        args = [_value(arg) for arg in call.args]
        if name in _CONSTRUCTORS:
            return _CONSTRUCTORS[name](*args, **{key: _value(fields[key]) for key in fields})
        if fields and not args:  # Row(id=7), or any named tuple or dataclass
            return {key: _value(fields[key]) for key in fields}
        is_wrapper = _WRAPPER.fullmatch(name) and len(args) == 1
        if is_wrapper and (name != "array" or isinstance(args[0], list)):
            return args[0]
    return ast.unparse(call)


def _json(value: object) -> Any:
    """What stands for a value that JSON lacks."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        from pydantic_core import to_jsonable_python

        return to_jsonable_python(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")
