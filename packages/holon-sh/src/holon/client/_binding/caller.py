"""On whose behalf a call is made, so that sessions and child processes are kept apart."""

import functools
import hashlib
from collections.abc import Hashable
from contextvars import ContextVar
from typing import Any

from mcp.server.auth.middleware.auth_context import auth_context_var, get_access_token
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager

PROGRAM = "the program itself"
ANONYMOUS = "an anonymous HTTP request"

_without_token: ContextVar[Hashable] = ContextVar("holon.caller", default=PROGRAM)
_outgoing: ContextVar[object] = ContextVar("holon.outgoing", default=None)


def current_caller() -> Hashable:
    token = get_access_token()
    if token is None:
        return _without_token.get()
    # A verifier that names no subject leaves only the token to tell two users apart.
    subject = token.subject or hashlib.sha256(token.token.encode(errors="replace")).digest()
    return str((token.claims or {}).get("iss")), subject, token.client_id


def hide_token() -> None:
    """Keep the caller's token from an in-process server, for the rest of this task.

    That server's own calls are still made on behalf of the same caller.
    """
    _without_token.set(current_caller())
    auth_context_var.set(None)


def note_outgoing() -> None:
    """Keep the token, too, from a server that this task reaches through an ASGI transport.

    It can't simply be hidden, as the binding's `auth` may exchange it for another.
    """
    _outgoing.set(auth_context_var.get())


def _mark_requests(owner: type, method: str) -> None:
    serve = getattr(owner, method)

    @functools.wraps(serve)
    async def serve_marked(*args: Any, **kwargs: Any) -> Any:
        user = auth_context_var.get()
        seen = auth_context_var.set(None if user is _outgoing.get() else user)
        mark = _without_token.set(ANONYMOUS)
        try:
            return await serve(*args, **kwargs)
        finally:
            _without_token.reset(mark)
            auth_context_var.reset(seen)

    setattr(owner, method, serve_marked)


# The SDK leaves no trace of an HTTP request that has no token, so its handlers would pass for
# the program itself and strangers would share one session. These are its HTTP entry points.
_mark_requests(StreamableHTTPASGIApp, "__call__")
_mark_requests(StreamableHTTPSessionManager, "handle_request")
_mark_requests(SseServerTransport, "handle_post_message")
