"""The Python functions that a handler is made of. A server may hold any one of them."""

import contextlib
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from types import FunctionType, MethodType
from typing import Any


@dataclass(frozen=True)
class Layer:
    function: FunctionType
    bound: tuple[object, ...]
    """The arguments that the handler puts first, such as a method's `self`."""
    is_certain: bool = True
    """If not, the handler holds it, and may either wrap it or only use it."""


def layers_of(
    handler: Any, bound: tuple[object, ...] = (), outer: tuple[object, ...] = ()
) -> Iterator[Layer]:
    """The handler's own function first, then those that it wraps."""
    if any(handler is each for each in outer):
        return
    outer = (*outer, handler)
    if isinstance(handler, MethodType):
        yield from layers_of(handler.__func__, (handler.__self__, *bound), outer)
        return
    own = None
    if isinstance(handler, partial):
        yield from layers_of(handler.func, (*handler.args, *bound), outer)
    elif type(handler) is FunctionType:  # A proxy for a function passes `isinstance`.
        own = Layer(handler, bound)
    elif callable(handler):
        call = inspect.getattr_static(type(handler), "__call__")
        own = Layer(call, (handler, *bound)) if isinstance(call, FunctionType) else None
    if own:
        yield own

    if hasattr(handler, "__wrapped__"):
        yield from layers_of(handler.__wrapped__, bound, outer)
    elif own:  # A decorator that doesn't use `functools.wraps` still has to keep its function.
        for held in _held_by(handler):
            if _is_wrapped_by(held, own):
                yield from layers_of(held, bound, outer)
            else:
                yield Layer(held, bound, is_certain=False)


def _held_by(handler: object) -> Iterator[FunctionType]:
    """The functions in its variables, but for those that it calls by their own names."""
    variables = dict(getattr(handler, "__dict__", {}))
    if isinstance(handler, FunctionType):
        for name, cell in zip(handler.__code__.co_freevars, handler.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # It is not assigned yet.
                variables[name] = cell.cell_contents
    for name, value in variables.items():
        if isinstance(value, FunctionType) and value.__name__ not in (name, "<lambda>"):
            yield value


def _is_wrapped_by(held: FunctionType, holder: Layer) -> bool:
    if held.__qualname__ == held.__name__:
        # Python binds a function's name only after its decorators have run.
        return held.__name__ not in inspect.unwrap(held).__globals__
    code = holder.function.__code__
    if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        return True
    # A handler describes itself, where a wrapper only repeats the parameters of what it wraps.
    is_bare = not (holder.function.__doc__ or holder.function.__annotations__)
    return is_bare and _parameters(holder.function)[len(holder.bound) :] == _parameters(held)


def _parameters(function: FunctionType) -> list[str]:
    return list(inspect.signature(function).parameters)
