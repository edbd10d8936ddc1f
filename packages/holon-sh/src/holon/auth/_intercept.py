"""Making a function run a check first, for everyone who already holds it.

A server keeps the function that it was given, and can't be found from it. So a guard that came
after the registration would guard nothing if it were a new function. It changes the old one.
"""

import functools
import inspect
from collections.abc import Callable, Mapping
from types import CellType, CodeType, FunctionType
from typing import Any

# Python gives a function new code only of the same kind, and for as many closure cells. The SDK
# reads from the code which keywords the function takes.
_SOURCE = """
def outer({cells}):
    {keyword} guarded(*_holon_args, _holon_call, _holon_pass, {parameters}):
        {statement}
        [{cells}]
    return guarded
"""
_STATEMENTS = {
    0: ("def", "return {}"),
    inspect.CO_COROUTINE: ("async def", "return await {}"),
    inspect.CO_GENERATOR: ("def", "return (yield from {})"),
    inspect.CO_ASYNC_GENERATOR: ("async def", "async for _holon_item in {}: yield _holon_item"),
}
_ABSENT = object()
_PASS = object()


def intercept(
    function: FunctionType,
    check: Callable[[tuple[Any, ...]], None],
    replacements: Mapping[str, object],
) -> FunctionType:
    """Have each call of `function` start with `check(args)`. Returns its body, as a new function.

    In that body, the variables of the closure that `replacements` names have those values.
    """
    code = function.__code__
    cells = tuple(
        CellType(replacements[name]) if name in replacements else cell
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
    )
    body = FunctionType(code, function.__globals__, None, function.__defaults__, cells)
    body.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(body, function)
    body.__dict__ = dict(vars(function))  # It does not wrap `function`.

    def call(given_pass: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if given_pass is not _PASS:
            check(args)
        return body(*args, **{name: arg for name, arg in kwargs.items() if arg is not _ABSENT})

    keywords = code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]
    vars(function).setdefault("__wrapped__", body)  # Where its signature is now read from.
    function.__kwdefaults__ = dict.fromkeys([*keywords, "_holon_pass"], _ABSENT)
    function.__kwdefaults__["_holon_call"] = call
    function.__code__ = _calling_code(code, keywords)
    return body


def with_pass(cache: Callable[..., Any]) -> Callable[..., Any]:
    """Calls a cache of an intercepted function, which then skips its check.

    The pass becomes part of the cache's key, so a call without it never finds what is stored.
    """
    return functools.update_wrapper(functools.partial(cache, _holon_pass=_PASS), cache)


def _calling_code(old: CodeType, keywords: tuple[str, ...]) -> CodeType:
    rest = ["**_holon_kwargs"] if old.co_flags & inspect.CO_VARKEYWORDS else []
    given = ", ".join([*(f"{name!r}: {name}" for name in keywords), *rest])
    keyword, statement = _STATEMENTS[old.co_flags & sum(_STATEMENTS)]
    cells = [f"_holon_cell{number}" for number in range(len(old.co_freevars))]
    source = _SOURCE.format(
        cells=", ".join(cells),
        keyword=keyword,
        parameters=", ".join([*keywords, *rest]),
        statement=statement.format(f"_holon_call(_holon_pass, _holon_args, {{{given}}})"),
    )
    namespace: dict[str, Any] = {}
    exec(compile(source, "<require_scopes>", "exec"), namespace)
    code: CodeType = namespace["outer"](*cells).__code__
    return code
