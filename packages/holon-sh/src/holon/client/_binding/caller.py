"""On whose behalf a call is made, so that sessions and child processes are kept apart."""

import asyncio
import hashlib
import os
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from weakref import WeakSet

from mcp.server.auth.middleware.auth_context import get_access_token

from holon.binding._caller import stated_caller
from holon.client import _sdk

PROGRAM = "the program itself"
UNKNOWN = None
"""A caller who can't be told, and so shares nothing."""

_outgoing: ContextVar[object] = ContextVar("holon.outgoing", default=None)
_serving_loops: WeakSet[asyncio.AbstractEventLoop] = WeakSet()
_serves_http = False


def current_caller() -> Hashable:
    token, stated = get_access_token(), stated_caller.get()
    if stated is not None and (stated[1] is token or token is None):
        return stated[0] if stated[1] is token else UNKNOWN
    if token is None:
        return PROGRAM if _is_surely_the_program() else UNKNOWN
    # A verifier that names no subject leaves only the token to tell two users apart.
    subject = token.subject or hashlib.sha256(token.token.encode(errors="replace")).digest()
    return str((token.claims or {}).get("iss")), subject, token.client_id


def context_for_another_thread() -> Context:
    """A copy of this context, in which the caller stays the same on any thread."""
    context = copy_context()
    context.run(stated_caller.set, (current_caller(), get_access_token()))
    return context


def hide_token() -> None:
    """Keep the caller's token from an in-process server, for the rest of this task.

    That server's own calls are still made on behalf of the same caller.
    """
    stated_caller.set((current_caller(), None))
    _sdk.hide_access_token()


def note_outgoing() -> None:
    """Keep the token, too, from a server that this task reaches through an ASGI transport.

    It can't simply be hidden, as the binding's `auth` may exchange it for another.
    """
    _outgoing.set(get_access_token())


def _is_surely_the_program() -> bool:
    """A worker thread, or a task beside a server's handlers, may be doing any user's work."""
    if not _sees_every_request:
        return False
    return not _serves_http or (_on_main_thread() and _running_loop() not in _serving_loops)


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _note_serving() -> None:
    global _serves_http
    _serves_http = True
    if (loop := _running_loop()) is not None:
        _serving_loops.add(loop)


@contextmanager
def _http_request() -> Iterator[None]:
    """A request starts with no caller, whatever the context that its server was started in."""
    _note_serving()
    unhide = _sdk.hide_access_token() if get_access_token() is _outgoing.get() else None
    mark = stated_caller.set((UNKNOWN, None))
    try:
        yield
    finally:
        stated_caller.reset(mark)
        if unhide is not None:
            unhide()


def _forget_the_request() -> None:
    """A process pool forks during one user's request, and its workers go on to serve them all."""
    if _serves_http:
        stated_caller.set((UNKNOWN, get_access_token()))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_the_request)

_sees_every_request = _sdk.wrap_http_requests(_http_request)
# An import inside a tool comes too late to see that tool's own request.
if (_running_loop() is not None or not _on_main_thread()) and _sdk.has_http_server():
    _note_serving()
