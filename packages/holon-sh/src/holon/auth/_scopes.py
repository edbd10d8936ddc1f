"""Scopes that one tool requires."""

import contextlib
import functools
import inspect
import linecache
import logging
import sys
import traceback
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, TypeVar, cast

from holon._signin.settings import is_scope
from holon.auth import _sdk
from holon.auth._errors import AccessDenied
from holon.context import get_context

logger = logging.getLogger("holon.auth")

_Handler = TypeVar("_Handler", bound=Callable[..., Any])

# An attribute of functions, which `functools.wraps` carries through other decorators.
_REQUIRED = "_holon_required_scopes"

_ever_required: set[tuple[str, ...]] = set()


def require_scopes(*scopes: str) -> Callable[[_Handler], _Handler]:
    """Let only a signed-in caller with all of `scopes` run a tool. Put it below `@server.tool()`.

    With no scopes, any signed-in caller may. Others get `AccessDenied`, which the SDK turns into
    an error result; over HTTP, a server under `protect` answers 401 or 403 instead.

    Raises:
        TypeError: If a scope is not a string, or what is decorated is not a function.
        ValueError: If a scope is empty or holds a space, a quote or a backslash.
    """
    required = checked_scopes(scopes)
    _ever_required.add(tuple(required))

    def decorate(handler: _Handler) -> _Handler:
        if not callable(handler):
            raise TypeError(
                f"require_scopes guards a function, not a {type(handler).__name__}: put it below "
                "the decorator that registers the tool"
            )

        # The search reads the whole heap, and can find nothing for a function that is brand new.
        if not _is_right_above_def(sys._getframe(1)):
            _guard_if_registered(handler, required)
        return cast(_Handler, _guarded(handler, required))

    return decorate


def _guarded(handler: Callable[..., Any], required: list[str]) -> Callable[..., Any]:
    async def guarded_async(*args: Any, **kwargs: Any) -> Any:
        check_caller(required)
        return await handler(*args, **kwargs)

    def guarded_sync(*args: Any, **kwargs: Any) -> Any:
        check_caller(required)
        return handler(*args, **kwargs)

    guarded = guarded_async if inspect.iscoroutinefunction(handler) else guarded_sync
    functools.update_wrapper(guarded, handler)
    _mark(guarded, required)
    return guarded


def _guard_if_registered(handler: Callable[..., Any], required: list[str]) -> None:
    """Above `@server.tool()`, the server has the bare function already, and would never call ours.

    A function that was defined earlier may be open on one server on purpose, and be guarded for
    another. That tool is left as it is, with a warning.
    """
    function = inspect.unwrap(handler)
    for tool in _sdk.registrations():
        if inspect.unwrap(tool.fn) is not function:
            continue
        if _is_being_defined(function):
            _sdk.replace_function(tool, _guarded(tool.fn, required))
        elif not _is_guard(inspect.unwrap(tool.fn, stop=_is_guard)):
            logger.warning(
                "%s was registered as a tool before require_scopes was applied, so anyone can call"
                " that tool unless its server is under protect(). Register what require_scopes"
                " returns, or put it below the decorator that registers the tool",
                getattr(function, "__name__", function),
            )


def _is_guard(function: object) -> bool:
    """Attributes can't tell, since `functools.wraps` and `_mark` spread them."""
    return getattr(function, "__globals__", None) is globals()


def _is_right_above_def(caller: FrameType) -> bool:
    """Whether its source shows that the caller is applying the lowest decorator of a function."""
    lines = map(str.lstrip, linecache.getlines(caller.f_code.co_filename)[caller.f_lineno - 1 :])
    if not next(lines, "").startswith("@"):
        return False
    following = next((line for line in lines if line.startswith(("@", "def ", "async def "))), "@")
    return not following.startswith("@")


def _is_being_defined(function: object) -> bool:
    """Whether a caller is at one of the decorators of this function's `def`."""
    if (code := getattr(function, "__code__", None)) is None:
        return False
    last_line = max(line or 0 for _, _, line in code.co_lines())
    return any(
        frame.f_code.co_filename == code.co_filename and code.co_firstlineno <= line <= last_line
        for frame, line in traceback.walk_stack(inspect.currentframe())
    )


def scopes_of(handler: object) -> list[str] | None:
    """What `require_scopes` asked for a registered function, or `None` if it is open to all."""
    return getattr(handler, _REQUIRED, None)


def every_marked_scope() -> list[str] | None:
    """All that `require_scopes` has been given in this process, or `None` if it is not in use."""
    return sorted(set().union(*_ever_required)) if _ever_required else None


def _mark(handler: Callable[..., Any], required: list[str]) -> None:
    """Mark the functions inside too: with the decorators the wrong way round, one is the tool."""
    with contextlib.suppress(AttributeError):  # A bound method takes no attributes.
        setattr(handler, _REQUIRED, list(dict.fromkeys([*(scopes_of(handler) or ()), *required])))
    if wrapped := getattr(handler, "__wrapped__", None):
        _mark(wrapped, required)


def check_caller(required: Iterable[str]) -> None:
    """Raises `AccessDenied` unless the caller is signed in and has every required scope."""
    principal = get_context().principal
    if principal is None:
        raise AccessDenied("this tool needs a signed-in caller")
    if missing := [scope for scope in required if scope not in principal.scopes]:
        raise AccessDenied(f"the caller's token lacks the scope {' and '.join(missing)}")


def checked_scopes(scopes: Iterable[str]) -> list[str]:
    if isinstance(scopes, str):
        raise TypeError(f"scopes must be a list: write scopes={scopes.split()!r}")
    checked = list(scopes)
    for scope in checked:
        if not isinstance(scope, str):
            raise TypeError(f'a scope is a string, as in require_scopes("a", "b"); got {scope!r}')
        if not is_scope(scope):
            raise ValueError(
                f"{scope!r} is not one scope: give each by itself, in ASCII, "
                "without spaces, quotes or backslashes"
            )
    return checked
