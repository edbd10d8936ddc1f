"""Arithmetic and comparisons."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from .budget import MAX_ITEMS, MAX_TEXT
from .data import (
    NotPlain,
    bounded,
    certain,
    check_format,
    compute,
    concatenate,
    display,
    lift,
    plain,
    truth,
)
from .objects import Applied, Class, Deferred, External, Instance, Member, Record, Scope, is_same
from .unknowns import (
    Condition,
    Conditions,
    Either,
    Maybe,
    Unknown,
    is_usual,
    origin_of,
    setting,
    split,
)
from .values import CONTAINERS, SCALARS, Value, View

PIPE = External("types.UnionType")
_TYPES = (External, Applied, Class, Record, Deferred)


def _multiply(left: Any, right: Any) -> Any:
    for sequence, times in ((left, right), (right, left)):
        limit = MAX_TEXT if isinstance(sequence, str | bytes) else MAX_ITEMS
        if hasattr(sequence, "__len__") and len(sequence) * times > limit:
            raise NotPlain
    return left * right


def _if_small(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if abs(right) > 512:
        raise NotPlain
    return function(left, right)


def _modulo(left: Any, right: Any) -> Any:
    if isinstance(left, bytes):
        raise NotPlain
    return (check_format(left) if isinstance(left, str) else left) % right


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _multiply,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: partial(_if_small, operator.pow),
    ast.LShift: partial(_if_small, operator.lshift),
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
    ast.MatMult: operator.matmul,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: lambda number: -number - 1,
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
            return concatenate(left, right)
    if isinstance(op, ast.Mod):
        return display(_modulo, left, right)
    return compute(_OPERATORS[type(op)], left, right)


def unary(op: ast.unaryop, operand: Value) -> Value:
    if isinstance(op, ast.Not):
        return certain(operand, negated=True)
    return compute(_OPERATORS[type(op)], operand)


def compare(op: ast.cmpop, left: Value, right: Value) -> Value:
    if type(op) in _OPERATORS:
        return compute(_OPERATORS[type(op)], left, right)
    if isinstance(op, ast.In | ast.NotIn):
        result = contains(right, left)
    else:
        result = equal(left, right, by_identity=isinstance(op, ast.Is | ast.IsNot))
    return lift(partial(certain, negated=isinstance(op, ast.NotIn | ast.IsNot | ast.NotEq)), result)


def contains(container: Value, item: Value) -> Value:
    if not isinstance(container, CONTAINERS):
        return compute(operator.contains, container, item)
    doubts: list[Conditions] = []
    for entry in container:
        if type(entry) is type(item) is str and entry != item:
            continue
        conditions = split(container[entry] if isinstance(container, dict) else entry)[0]
        if (found := equal(split(entry)[1], item)) is True and not conditions:
            return True
        doubts += [] if found is False else [conditions]
    if any(map(is_usual, doubts)):
        return Unknown(origin_of(item))
    return setting("what it holds", False) if doubts else False


def equal(left: Value, right: Value, *, by_identity: bool = False) -> Value:
    if is_same(left, right):
        return True
    if isinstance(left, SCALARS) and isinstance(right, SCALARS):
        return not by_identity and left == right
    for one, other in ((left, right), (right, left)):
        is_custom = isinstance(one, Instance) and not by_identity and one.cls.defines("__eq__")
        if is_custom or isinstance(one, Unknown | Either) or type(one) is View:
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
    return len(left) != len(right) or any(result is False for result in map(equal, left, right))
