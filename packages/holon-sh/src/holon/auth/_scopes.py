"""Scopes that one function requires."""

import functools
import inspect
import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, TypeVar, cast

from holon._signin.settings import is_scope
from holon.auth._errors import AccessDenied
from holon.auth._intercept import intercept
from holon.auth._layers import Layer, layers_of
from holon.binding._caller import during_request
from holon.context._principal import get_context, has_real_token

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
_GUARD = "_holon_guard"
_is_in_request = ContextVar("holon.is_in_request", default=False)


@dataclass
class _Guard:
    """What one function requires. A method's rule is for the object that it was bound to."""

    function: FunctionType
    rules: list[tuple[tuple[object, ...], list[str]]] = field(default_factory=list)
    body: Any = None
    """The function without its check, once it has one."""
    inner: list["_Guard"] = field(default_factory=list)
    """Those of the functions that it wraps. It checks for them, and calls their bodies, since a
    decorator may run its function in a thread where the caller is not known."""

    def scopes(self, args: tuple[object, ...]) -> list[str] | None:
        return joined(
            scopes
            for guard in (self, *self.inner)
            for bound, scopes in guard.rules
            if len(bound) <= len(args) and all(map(operator.is_, bound, args))
        )

    def check(self, args: tuple[object, ...]) -> None:
        check_caller(self.scopes(args))


def _guard_of(function: FunctionType) -> _Guard | None:
    guard: _Guard | None = vars(function).get(_GUARD)
    # `functools.wraps` copies the attribute to other functions.
    return guard if guard and function in (guard.function, guard.body) else None


def require_scopes(*scopes: str) -> Callable[[_Handler], _Handler]:
    """Let only a signed-in caller with all of `scopes` run a tool, resource, prompt or route.

    With no scopes, any signed-in caller may. Others get `AccessDenied`; over HTTP, a server under
    `protect` answers 401 or 403 instead. The function itself is changed, so it is guarded wherever
    it is registered, before or after.

    Raises:
        AccessDenied: If it is called while serving a request whose caller lacks the scopes.
        TypeError: If a scope is not a string, or what is decorated is not a Python function.
        ValueError: If a scope is empty or holds a space, a quote or a backslash.
    """
    if scopes and callable(scopes[0]):
        raise TypeError('require_scopes needs its parentheses: write @require_scopes("a", "b")')
    required = checked_scopes("require_scopes", scopes)
    if _is_in_request.get() or has_real_token():
        check_caller(required)  # In a tool's body it reads as a check, and must not just pass.

    def decorate(handler: _Handler) -> _Handler:
        layers = [] if inspect.isclass(handler) else list(layers_of(handler))
        if not layers:
            raise TypeError(
                f"require_scopes guards a Python function, not a {type(handler).__name__}: put it "
                "right above the function's `def`"
            )
        _add_rule(layers, required)
        if type(handler) in (FunctionType, staticmethod, classmethod):
            return handler
        front = _in_front_of(handler, layers[0].function)
        _add_rule([Layer(front, ())], required)
        return cast(_Handler, front)

    return decorate


def _add_rule(layers: list[Layer], required: list[str]) -> None:
    inner: list[_Guard] = []
    for layer in reversed(layers):
        guard = _guard_of(layer.function) or _Guard(layer.function)
        vars(layer.function)[_GUARD] = guard
        known = guard.scopes(layer.bound)
        if known is None or not set(required) <= set(known):
            guard.rules.append((layer.bound, required))
        if not layer.is_certain:
            continue  # Its rule holds only if `protect` finds that it is itself registered.
        if guard.body is None:
            guard.inner = list(inner)
            bodies = {each.function: each.body for each in inner if each.body}
            guard.body = intercept(layer.function, guard.check, bodies)
        inner.append(guard)


def _in_front_of(handler: Callable[..., Any], inside: FunctionType) -> Any:
    """A function for a callable that may answer without calling its own, as a cache does."""

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await handler(*args, **kwargs)

    def call(*args: Any, **kwargs: Any) -> Any:
        return handler(*args, **kwargs)

    return functools.wraps(handler)(call_async if inspect.iscoroutinefunction(inside) else call)


def scopes_of(handler: object) -> list[str] | None:
    """What `require_scopes` asked for a registered handler, or `None` if it is open to all."""
    return joined(
        guard.scopes(layer.bound)
        for layer in layers_of(handler)
        if layer.is_certain and (guard := _guard_of(layer.function))
    )


@contextmanager
def serving_request() -> Iterator[None]:
    mark = _is_in_request.set(True)
    try:
        with during_request():
            yield
    finally:
        _is_in_request.reset(mark)


def joined(requirements: Iterable[list[str] | None]) -> list[str] | None:
    """All of them. `None` admits anybody, and `[]` any signed-in caller."""
    present = [scopes for scopes in requirements if scopes is not None]
    return list(dict.fromkeys(s for scopes in present for s in scopes)) if present else None


def check_caller(required: list[str] | None) -> None:
    """Raises `AccessDenied` unless the caller is signed in and has every required scope."""
    if required is None:
        return
    principal = get_context().principal
    if principal is None:
        raise AccessDenied("this needs a signed-in caller", status_code=401)
    if missing := [scope for scope in required if scope not in principal.scopes]:
        raise AccessDenied(f"the caller's token lacks the scope {' and '.join(missing)}")


def checked_scopes(argument: str, scopes: Iterable[str]) -> list[str]:
    if isinstance(scopes, str):
        raise TypeError(f"{argument} must be a list: write {scopes.split()!r}")
    checked = list(scopes)
    for scope in checked:
        if not isinstance(scope, str):
            raise TypeError(f"{argument}: each scope is a string of its own; got {scope!r}")
        if not is_scope(scope):
            raise ValueError(
                f"{scope!r} is not one scope: give each by itself, in ASCII, "
                "without spaces, quotes or backslashes"
            )
    return checked
