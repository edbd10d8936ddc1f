"""Everything that the runtime relies on and the SDK, httpx2, anyio and Python don't publish.

Each part gives its reason, and what happens if it stops fitting. `test_sdk.py` has a test for
each that fails when the library changes, and pyproject.toml caps the versions.

One habit of the SDK is relied on with no code of its own here: it sends an HTTP request in the
context of the task that asked, which is how `Exchange` learns its status. Without that, errors say
less and no call is sent again, but results still arrive.
"""

import asyncio
import functools
import logging
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from importlib import import_module
from typing import Any

import httpx2
from mcp import MCPError
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.types import PARSE_ERROR

logger = logging.getLogger("holon.client")

NO_LOGIN = {"mcp.no_interactive_login": True}
"""Request extensions that keep `OAuthClientProvider` from opening a browser just to end a session.

If they are ignored, the goodbye's own time limit ends the attempt.
"""

SERVER_URL = "mcp.server_url"
"""The request extension in which the SDK's OAuth classes read the URL as it was given.

If it is ignored, they take the request's own, which differs at most in spelling.
"""

FinalStreamError = httpx2.SSEError
"""The one error after which the SDK doesn't resume an event stream.

If it does resume, the stream is refused again, and the call fails a few seconds later.
"""

_USER_VARIABLE = ("mcp.server.auth.middleware.auth_context", "auth_context_var")


def user_variable() -> ContextVar[Any] | None:
    """The variable behind `get_access_token()`. The SDK has no public way to set it."""
    variable = _find(*_USER_VARIABLE)
    return variable if isinstance(variable, ContextVar) else None


def hide_access_token() -> Callable[[], object]:
    """Make `get_access_token()` return `None` in this context. Returns what undoes that.

    If the SDK's variable has moved, every variable that holds the token is cleared.
    """
    if (token := get_access_token()) is None:
        return lambda: None
    marks = [] if (known := user_variable()) is None else [known.set(None)]
    if get_access_token() is not None:
        _warn("the caller's token has moved, so it is searched for before each in-process call")
        for variable, value in copy_context().items():
            if getattr(value, "access_token", value) is token:
                marks.append(variable.set(None))
    return lambda: [mark.var.reset(mark) for mark in reversed(marks)]


def could_not_parse(error: BaseException) -> bool:
    """Whether it was the SDK that could not parse a reply, and not the server our request.

    Only the wording tells. If that changes, users read the SDK's longer message.
    """
    is_parse_error = isinstance(error, MCPError) and error.code == PARSE_ERROR
    return is_parse_error and str(error).startswith("Failed to parse")


def is_from_cancel_scope(message: object) -> bool:
    """Whether anyio cancels a task, and not the end of `asyncio.run`: only anyio gives a message.

    If it gave none, a connection that is still opening would close when its loop ends, not before.
    """
    return message is not None


def before_close(
    loop: asyncio.AbstractEventLoop, act: Callable[[asyncio.AbstractEventLoop], None]
) -> None:
    """Have `loop.close()` first call `act(loop)`. asyncio has no hook for a loop closed by hand.

    If the loop's methods can't be replaced, its children end with the program, and not before.
    """
    close = loop.close

    def act_and_close() -> None:
        act(loop)
        close()

    with suppress(AttributeError):
        loop.close = act_and_close  # type: ignore[method-assign]


def _find(module: str, name: str) -> Any:
    try:
        return getattr(import_module(module), name, None)
    except ImportError:
        return None


@functools.cache
def _warn(problem: str) -> None:
    logger.warning("This release of mcp is new to Holon (upgrade holon-sh): %s", problem)
