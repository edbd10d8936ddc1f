"""The decorator that limits a function to callers who have certain scopes."""

import functools
import inspect
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, TypeVar, cast

from holon._signin.settings import is_scope
from holon.auth import _sdk
from holon.auth._guard import check_caller, guard, is_under_protect
from holon.auth._layers import layers_of
from holon.context._principal import has_real_token

_Handler = TypeVar("_Handler", bound=Callable[..., Any])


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
    if is_under_protect.get() or has_real_token():
        check_caller(required)  # In a tool's body it reads as a check, and must not just pass.

    def decorate(handler: _Handler) -> _Handler:
        layers = [] if inspect.isclass(handler) else layers_of(handler)
        if not layers:
            raise TypeError(
                f"require_scopes guards a Python function, not a {type(handler).__name__}: put it "
                "right above the function's `def`"
            )
        if type(handler) not in (FunctionType, staticmethod, classmethod):
            handler = cast(_Handler, _in_front_of(handler, layers[0].function))
        guard(handler, required)
        _sdk.forget_copied_functions()
        return handler

    return decorate


def _in_front_of(handler: Callable[..., Any], inside: FunctionType) -> Any:
    """A function for a callable that may answer without calling its own, as a cache does."""

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await handler(*args, **kwargs)

    def call(*args: Any, **kwargs: Any) -> Any:
        return handler(*args, **kwargs)

    return functools.wraps(handler)(call_async if inspect.iscoroutinefunction(inside) else call)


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
