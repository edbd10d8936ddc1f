"""Arithmetic and comparisons."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from .budget import MAX_ITEMS, MAX_TEXT
from .data import (
    CONTAINERS,
    NotPlain,
    bounded,
    check_format,
    compute,
    concatenate,
    display,
    plain,
    truth,
)
from .values import (
    MISSING,
    SCALARS,
    Applied,
    Class,
    Condition,
    Deferred,
    Either,
    External,
    Instance,
    Maybe,
    Member,
    Record,
    Scope,
    Unknown,
    Value,
    View,
    is_same,
    origin_of,
)

PIPE = External("types.UnionType")
_TYPES = (External, Applied, Class, Record, Deferred)


def _multiply(left: Any, right: Any) -> Any:
    for sequence, times in ((left, right), (right, left)):
        limit = MAX_TEXT if isinstance(sequence, str | bytes) else MAX_ITEMS
        if hasattr(sequence, "__len__") and len(sequence) * times > limit:
            raise NotPlain
    return left * right


def _small_right(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def guarded(left: Any, right: Any) -> Any:
        if abs(right) > 512:
            raise NotPlain
        return function(left, right)

    return guarded


def _modulo(left: Any, right: Any) -> Any:
    if isinstance(left, bytes):
        raise NotPlain
    return (check_format(left) if isinstance(left, str) else left) % right


_BINARY: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _multiply,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: _small_right(operator.pow),
    ast.LShift: _small_right(operator.lshift),
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
    ast.MatMult: operator.matmul,
}
_UNARY: dict[type[ast.AST], Callable[[Any], Any]] = {
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: lambda number: -number - 1,
}
_ORDER: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def binary(op: ast.operator, scope: Scope, left: Value, right: Value) -> Value:
    operands = (left, right)
    if isinstance(op, ast.BitOr):
        if isinstance(left, dict) and isinstance(right, dict):
            has_doubts = any(isinstance(right[key], Maybe) for key in right if key in left)
            return Unknown("a dict that varies") if has_doubts else bounded(left | right)
        if any(o is None or isinstance(o, _TYPES) for o in operands):
            return Applied(PIPE, operands, scope)
    if isinstance(op, ast.Add):
        if type(left) is type(right) and isinstance(left, list | tuple):
            return bounded(left + right)
        if {type(left), type(right)} == {list, Unknown}:
            rest = Maybe(left if type(left) is Unknown else right, (Condition("it is not empty"),))
            return [item for o in operands for item in (o if isinstance(o, list) else [rest])]
        if {type(left), type(right)} == {str, Unknown}:
            return concatenate(operands)
    if isinstance(op, ast.Mod):
        return display(_modulo, left, right)
    return compute(_BINARY[type(op)], operands, {})


def unary(op: ast.unaryop, operand: Value) -> Value:
    return negate(operand) if isinstance(op, ast.Not) else compute(_UNARY[type(op)], [operand], {})


def negate(value: Value) -> Value:
    verdict, is_certain = truth(value)
    return not verdict if is_certain else Unknown(origin_of(value))


def compare(op: ast.cmpop, left: Value, right: Value) -> Value:
    if type(op) in _ORDER:
        return compute(_ORDER[type(op)], [left, right], {})
    if isinstance(op, ast.In | ast.NotIn):
        result = contains(right, left)
    else:
        result = _equal(left, right, by_identity=isinstance(op, ast.Is | ast.IsNot))
    return negate(result) if isinstance(op, ast.NotIn | ast.IsNot | ast.NotEq) else result


def contains(container: Value, item: Value) -> Value:
    if not isinstance(container, CONTAINERS):
        return compute(operator.contains, [container, item], {})
    result: Value = False
    for entry in container:
        if type(entry) is type(item) is str and entry != item:
            continue
        held = container[entry] if isinstance(container, dict) else entry
        found = _equal(entry.value if isinstance(entry, Maybe) else entry, item)
        if found is True and not isinstance(held, Maybe):
            return True
        if found is not False:
            result = Unknown(origin_of(item))
    return result


def _equal(left: Value, right: Value, *, by_identity: bool = False) -> Value:
    if is_same(left, right):
        return True
    if isinstance(left, SCALARS) and isinstance(right, SCALARS):
        return not by_identity and left == right
    for one, other in ((left, right), (right, left)):
        is_custom = isinstance(one, Instance) and one.cls.find("__eq__") is not MISSING
        if (
            isinstance(one, Unknown | Either)
            or type(one) is View
            or (is_custom and not by_identity)
        ):
            return Unknown(origin_of(one))
        if isinstance(one, External) and isinstance(other, (*SCALARS, *CONTAINERS)):
            is_type = truth(one)[1] or one.path.startswith(("builtins.", "inspect."))
            return False if is_type else Unknown(one.path)
    if by_identity:
        return False
    data = (*SCALARS, *CONTAINERS, PurePosixPath)
    if isinstance(left, data) and isinstance(right, data):
        if isinstance(left, CONTAINERS) != isinstance(right, CONTAINERS):
            return False
        try:
            return plain(left) == plain(right)
        except NotPlain as error:
            return False if _surely_differ(left, right) else Unknown(error.origin)
    if isinstance(left, Member) or isinstance(right, Member):
        return left == right
    if type(left) is type(right) and isinstance(left, Instance | Record | Applied):
        return Unknown(origin_of(left))
    return False


def _surely_differ(left: Value, right: Value) -> bool:
    """For tuples that serve as keys, where one part that is known to differ is enough."""
    if not (isinstance(left, tuple) and isinstance(right, tuple)):
        return False
    if any(isinstance(part, (Maybe, *CONTAINERS)) for part in (*left, *right)):
        return False
    return len(left) != len(right) or any(result is False for result in map(_equal, left, right))
