"""The Python functions that a handler is made of. A server may hold any one of them."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import FunctionType, MethodType
from typing import Any

_FUNCTOOLS_CACHE = type(functools.cache(len))


@dataclass(frozen=True)
class Layer:
    function: FunctionType
    bound: tuple[object, ...] = ()
    """The arguments that the handler puts first, such as a method's `self`."""
    cache: Any = None
    """A `functools` cache right around it. That is no Python function, so it can't be changed."""
    holder: Callable[..., Any] | None = None
    """Set if this was only found in the variables of another, which may wrap it or just use it."""


def layers_of(
    handler: Any, bound: tuple[object, ...] = (), seen: dict[int, object] | None = None
) -> list[Layer]:
    """The handler's own function first, then those that it wraps."""
    seen = {} if seen is None else seen
    if id(handler) in seen:
        return []
    seen[id(handler)] = handler
    if isinstance(handler, MethodType):
        return layers_of(handler.__func__, (handler.__self__, *bound), seen)
    if isinstance(handler, functools.partial):
        return layers_of(handler.func, (*handler.args, *bound), seen)

    own = _own_layer(handler, bound)
    if inspect.getattr_static(handler, "__wrapped__", None) is not None:
        inner = layers_of(handler.__wrapped__, bound, seen)
        if inner and isinstance(handler, _FUNCTOOLS_CACHE):
            inner[0] = replace(inner[0], cache=handler)
    elif own:
        inner = _held_layers(own, bound, seen)
    else:
        inner = []
    return [own, *inner] if own else inner


def variables_of(function: FunctionType) -> dict[str, Any]:
    """What is in its closure."""
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It is not assigned yet.
            variables[name] = cell.cell_contents
    return variables


def by_its_name(function: FunctionType) -> Any:
    """The function, or the wrapper of it, that its name stands for in its module or class.

    That is `None` for a local function, and until a function's decorators have run.
    """
    innermost = inspect.unwrap(function)
    first, *path = function.__qualname__.split(".")
    found: Any = getattr(innermost, "__globals__", {}).get(first)
    for name in path:
        found = getattr(found, name, None)
    return found if inspect.unwrap(found) is innermost else None


def _own_layer(handler: object, bound: tuple[object, ...]) -> Layer | None:
    if type(handler) is FunctionType:  # A proxy for a function passes `isinstance`.
        return Layer(handler, bound)
    call = inspect.getattr_static(type(handler), "__call__", None)
    return Layer(call, (handler, *bound)) if type(call) is FunctionType else None


def _held_layers(own: Layer, bound: tuple[object, ...], seen: dict[int, object]) -> list[Layer]:
    """A decorator that doesn't use `functools.wraps` still has to keep its function somewhere."""
    holder, closure = own.function, variables_of(own.function)
    # No server can fill `*args`, so a function that has them is no handler, but a wrapper.
    is_wrapper = holder.__code__.co_flags & inspect.CO_VARARGS
    layers = []
    for held in _kept_by(own):
        if inspect.isroutine(held) and getattr(held, "__qualname__", "") == holder.__qualname__:
            layers += layers_of(held, bound, seen)  # It took the name by hand, as fastmcp's do.
            continue
        for layer in [] if inspect.ismethod(held) else layers_of(held, (), seen):
            if layer.bound or _is_only_a_helper(layer.function, holder):
                continue
            if is_wrapper and layer.function.__name__ not in closure:
                is_passed_on = any(held is each for each in closure.values())
                layers.append(replace(layer, bound=bound if is_passed_on else ()))
            else:
                layers.append(replace(layer, holder=holder))
    return layers


def _kept_by(layer: Layer) -> list[Any]:
    """The callables in its closure, its defaults, its first arguments and their attributes."""
    function = layer.function
    kept = [*variables_of(function).values(), *layer.bound]
    kept += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for argument in layer.bound:
        kept += getattr(argument, "__dict__", {}).values()
    return [value for value in kept if callable(value) and not inspect.isclass(value)]


def _is_only_a_helper(held: FunctionType, holder: FunctionType) -> bool:
    """Whether `held` is certainly not the `def` below a decorator that returned `holder`."""
    scope = held.__qualname__.rpartition(".")[0]
    is_sibling = scope.endswith("<locals>") and scope == holder.__qualname__.rpartition(".")[0]
    return is_sibling or held.__name__ == "<lambda>" or by_its_name(held) is not None
