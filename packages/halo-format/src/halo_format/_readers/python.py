"""Python literals, as `str(rows)` prints them. The text is parsed, and never evaluated."""

import ast
import datetime
import math
import re
import warnings
from collections.abc import Callable
from typing import Any

from halo_format._errors import HaloError
from halo_format._readers.reading import Reading, Unreadable
from halo_format._values.names import preview
from halo_format._values.plain import compact, convert

_OPENING = re.compile(
    r"""\s*(?:[\[(]\s*)*(?:\{\s*['"0-9]|[\[(]\s*(?:['"0-9-]|None|[A-Za-z_][\w.]*\())"""
)
_ROW_ENDS = re.compile(r"[})\]],\s*(?=[{(\[]|[A-Z]\w*\()")
_PIECE = 2**16
_TRIES = 12
_MAX_WHOLE = 2_000_000
"""Parsing cannot be interrupted, and takes a hundred times the text's size in memory."""
_NAMES = {"nan": None, "inf": "Infinity", "null": None, "true": True, "false": False}
_TIMES: dict[str, Callable[..., Any]] = {
    "date": datetime.date,
    "time": datetime.time,
    "datetime": datetime.datetime,
    "timedelta": datetime.timedelta,
    "timezone": datetime.timezone,
}
_WRAPPERS = {
    "UUID", "ObjectId", "Timestamp", "PosixPath", "WindowsPath", "Path", "IPv4Address",
    "IPv6Address", "set", "frozenset", "bytearray", "float", "float32", "float64", "int32", "int64",
    "Int64", "str_", "array",
}  # fmt: skip
_MAPPINGS = frozenset(["dict", "OrderedDict", "RealDictRow", "Counter"])


def looks_like(text: str) -> bool:
    return _OPENING.match(text) is not None and text[-100:].rstrip().endswith(("]", "}", ")"))


def read(text: str, reading: Reading) -> Any:
    text = text.strip()
    if len(text) > 2 * _PIECE and text[0] + text[-1] in ("[]", "()"):
        return _read_in_pieces(text, reading)
    return _read_whole(text, reading)


def start_of(text: str, length: int) -> str:
    """The first rows of a long list, as a list. The last piece of it may not parse."""
    return text.strip()[:length] + text[-100:].rstrip()[-1:]


def _read_in_pieces(text: str, reading: Reading) -> Any:
    """A long list, cut between its rows. A cut that falls inside a row does not parse."""
    items: list[Any] = []
    start, end = 1, len(text) - 1
    while start < end:
        stop = start + _PIECE
        for tries_left in reversed(range(_TRIES)):
            cut = _ROW_ENDS.search(text, stop, end)
            stop = cut.end() if cut else end
            try:
                items += _read_whole(f"[{text[start:stop]}]", reading)
            except Unreadable as error:
                if tries_left and cut:
                    continue
                if not items:
                    return _read_whole(text, reading)
                reading.note(
                    f"Only the first {len(items)} items are read: after character {start}, {error}."
                )
                return items
            break
        start = stop
    return items


def _read_whole(text: str, reading: Reading) -> Any:
    if len(text) > _MAX_WHOLE:
        raise Unreadable(f"a Python literal, or one of its rows, is over {_MAX_WHOLE:,} characters")
    reading.spend(len(text))
    try:
        return _Literal(reading).value(_parse(text))
    except (SyntaxError, ValueError, MemoryError) as error:
        fault = error.msg if isinstance(error, SyntaxError) else str(error) or "too complex"
        raise Unreadable(f"the text is not a Python literal ({fault})") from None


def _parse(text: str) -> ast.expr:
    # Python warns of a bad escape, on the program's own standard error.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text, mode="eval").body


class _Literal:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    def value(self, node: ast.expr | None) -> Any:
        """Raises `ValueError` for what is code and not data."""
        if type(node) is ast.Constant and node.value is not ...:
            is_plain = type(node.value) in (str, int) or node.value is None
            return node.value if is_plain else convert(node.value)
        if type(node) is ast.Dict:
            return self._object([*map(self.value, node.keys)], [*map(self.value, node.values)])
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return [*map(self.value, node.elts)]
        if isinstance(node, ast.Name) and node.id in _NAMES:
            return _NAMES[node.id]
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            operand = self.value(node.operand)
            if type(operand) in (int, float) or operand == "Infinity":
                return "-Infinity" if operand == "Infinity" else -operand
        if isinstance(node, ast.Call) and _name(node.func):
            return self._call(node)
        raise ValueError(f"it holds the code {preview(ast.unparse(node) if node else '**', 40)}")

    def _object(self, keys: list[Any], values: list[Any]) -> dict[str, Any]:
        names = [key if type(key) is str else compact(key) for key in keys]
        members = dict(zip(names, values, strict=True))
        if len(members) < len(names):
            self._reading.note("An object has the same key twice; the last one is kept.")
        return members

    def _call(self, node: ast.Call) -> Any:
        name = _name(node.func)
        if name in _TIMES:
            return self._time(node)
        arguments = [*map(self.value, node.args)]
        if name == "Decimal" and len(arguments) == 1:
            digits = str(arguments[0])
            return None if math.isnan(float(digits)) else self._reading.number(digits)
        if name in _MAPPINGS and len(arguments) == 1:
            members = arguments[0]
            if isinstance(members, dict):
                return members
            if isinstance(members, list) and all(type(p) is list and len(p) == 2 for p in members):
                return self._object([key for key, _ in members], [each for _, each in members])
        if name in _WRAPPERS:
            return arguments[0] if arguments else []
        if node.keywords and not arguments:
            # A named tuple or a dataclass.
            values = [self.value(each.value) for each in node.keywords]
            return self._object([each.arg for each in node.keywords], values)
        if name[0].isupper():
            return ast.unparse(node)
        raise ValueError(f"it holds a call of {preview(name, 40)}")

    def _time(self, node: ast.Call) -> Any:
        """ISO 8601 text, or the call as it is written if we don't know its time zone."""

        def build(part: ast.expr) -> Any:
            if isinstance(part, ast.Call) and _name(part.func) in _TIMES:
                keywords = {str(each.arg): build(each.value) for each in part.keywords}
                return _TIMES[_name(part.func)](*map(build, part.args), **keywords)
            called = part.func if isinstance(part, ast.Call) else part
            return (
                datetime.timezone.utc
                if _name(called).lower() in ("utc", "tzutc")
                else self.value(part)
            )

        try:
            return convert(build(node))
        except (TypeError, ValueError, OverflowError, HaloError):
            return ast.unparse(node)


def _name(node: ast.expr) -> str:
    """The last part of a dotted name, or nothing if it is not one."""
    last = node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
    while isinstance(node, ast.Attribute):
        node = node.value
    return last if isinstance(node, ast.Name) else ""
