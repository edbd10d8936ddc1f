"""Making a function run a check first, for everyone who already holds it.

A server keeps the function that it was given, and can't be found from it. So a guard that came
after the registration would guard nothing if it were a new function. It changes the old one.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping
from types import CellType, CodeType, FunctionType
from typing import Any

_SOURCE = """
def outer({cells}):
    {keyword} guarded(*args, _holon_call, **kwargs):
        {statement}
        [{cells}]
    return guarded
"""
_CALL = "_holon_call(args, kwargs)"
_KINDS = {
    0: ("def", f"return {_CALL}"),
    inspect.CO_COROUTINE: ("async def", f"return await {_CALL}"),
    inspect.CO_GENERATOR: ("def", f"return (yield from {_CALL})"),
    inspect.CO_ASYNC_GENERATOR: ("async def", f"async for item in {_CALL}: yield item"),
}


def intercept(
    function: FunctionType,
    check: Callable[[tuple[Any, ...]], None],
    bodies: Mapping[FunctionType, FunctionType],
) -> FunctionType:
    """Have each call of `function` start with `check(args)`. Returns its body, as a new function.

    Where that body calls a key of `bodies`, it calls the value instead.
    """
    code = function.__code__
    cells = tuple(_replaced(cell, bodies) for cell in function.__closure__ or ())
    body = FunctionType(code, function.__globals__, None, function.__defaults__, cells)
    body.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(body, function)
    body.__dict__ = dict(vars(function))  # It does not wrap `function`.

    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        check(args)
        return body(*args, **kwargs)

    vars(function).setdefault("__wrapped__", body)  # Where its signature is now read from.
    function.__kwdefaults__ = {"_holon_call": call}
    function.__code__ = _calling_code(code.co_flags & sum(_KINDS), len(code.co_freevars))
    return body


def _replaced(cell: CellType, bodies: Mapping[FunctionType, FunctionType]) -> CellType:
    with contextlib.suppress(ValueError, KeyError, TypeError):  # It is empty, or something else.
        return CellType(bodies[cell.cell_contents])
    return cell


@functools.cache
def _calling_code(kind: int, cell_count: int) -> CodeType:
    """Python gives a function new code only of the same kind, and for as many closure cells."""
    keyword, statement = _KINDS[kind]
    cells = ", ".join(f"cell{number}" for number in range(cell_count))
    source = _SOURCE.format(keyword=keyword, statement=statement, cells=cells)
    namespace: dict[str, Any] = {}
    exec(compile(source, "<require_scopes>", "exec"), namespace)
    code: CodeType = namespace["outer"](*range(cell_count)).__code__
    return code
