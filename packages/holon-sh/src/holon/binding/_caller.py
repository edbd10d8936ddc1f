"""On whose behalf a call is made, so that sessions and child processes are kept apart."""

import hashlib
import inspect
import os
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken

from holon.binding._serving import why_serving

PROGRAM = "the program itself"
UNKNOWN = None
"""A caller who can't be told, and so shares nothing."""


@dataclass(frozen=True)
class Named:
    """A caller that `as_caller` named."""

    key: Hashable


@dataclass
class _Statement:
    caller: Hashable
    token: AccessToken | None
    """The one that was current when the caller was stated. A later token wins."""
    holds_in_a_service: bool = True
    """Not once its block has ended, nor if it surrounds the server itself: the tasks that inherit
    it may then be working for anyone."""


_stated: ContextVar[_Statement | None] = ContextVar("holon.caller", default=None)


@contextmanager
def as_caller(key: Hashable) -> Iterator[None]:
    """Make the calls inside the block on behalf of `key`, such as a user's id.

    Calls with equal keys share a stdio child or a 2025 session, and share it with no others. With
    `None`, `""` or a framework's guest, for a caller who is not known, each call gets its own.

    Raises:
        TypeError: `key` is not hashable, or is a function, a class or a context variable.
    """
    with _stating(caller_named(key)):
        yield


def during_request() -> AbstractContextManager[None]:
    """Have the token's user count as the caller only until the block ends, as a named one does."""
    return nullcontext() if get_access_token() is None else _stating(current_caller())


@contextmanager
def _stating(caller: Hashable) -> Iterator[None]:
    statement = _Statement(caller, get_access_token(), why_serving() is not None)
    mark = _stated.set(statement)
    try:
        yield
    finally:
        statement.holds_in_a_service = False
        # FastAPI enters and leaves a plain `def` dependency in two copies of the context.
        with suppress(ValueError):
            _stated.reset(mark)


def caller_named(key: Any) -> Named | None:
    if hasattr(type(key), "_get_current_object"):  # Flask's proxies are one object for all users.
        key = key._get_current_object()
    # Django's guests are all equal. Flask-Login and Starlette mark theirs in the same way.
    if key is None or key == "" or getattr(key, "is_authenticated", True) is False:
        return UNKNOWN
    problem = f"a caller is a hashable key, such as a user's id; got a {type(key).__name__}"
    if inspect.isroutine(key) or isinstance(key, type | ContextVar):
        raise TypeError(f"{problem}, which is the same for every user")
    try:
        hash(key)
    except TypeError:
        raise TypeError(problem) from None
    return Named(key)


def current_caller() -> Hashable:
    token, stated = get_access_token(), _stated.get()
    if token is not None and (stated is None or stated.token is not token):
        # A verifier that names no subject leaves only the token to tell two users apart.
        subject = token.subject or hashlib.sha256(token.token.encode(errors="replace")).digest()
        return str((token.claims or {}).get("iss")), subject, token.client_id
    if stated is None:
        return UNKNOWN if why_serving() else PROGRAM
    if stated.token is token and (stated.holds_in_a_service or not why_serving()):
        return stated.caller
    return UNKNOWN


def keep_caller_without_token() -> None:
    """Have this task's caller stay the same once its token is hidden."""
    if get_access_token() is not None:
        _stated.set(_Statement(current_caller(), None))


def forget_caller() -> None:
    """For work that starts during one user's request, and goes on to serve them all."""
    token = get_access_token()
    _stated.set(None if token is None else _Statement(UNKNOWN, token))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=forget_caller)  # As a process pool does.
