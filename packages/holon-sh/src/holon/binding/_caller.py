from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mcp.server.auth.middleware.auth_context import get_access_token

stated_caller: ContextVar[tuple[Hashable, object] | None] = ContextVar("holon.caller", default=None)
"""The caller, and the access token that was current when it was stated. A later token wins."""


@contextmanager
def as_caller(key: Hashable) -> Iterator[None]:
    """Make the calls inside the block on behalf of `key`, such as a user's id.

    Calls with equal keys share a stdio child or a 2025 session, and share it with no others. With
    `None`, for a caller who is not known, each call gets its own.

    Raises:
        TypeError: `key` is not hashable.
    """
    try:
        hash(key)
    except TypeError:
        raise TypeError(
            f"as_caller takes a hashable key, such as a user's id; got a {type(key).__name__}"
        ) from None
    mark = stated_caller.set((None if key is None else ("key", key), get_access_token()))
    try:
        yield
    finally:
        stated_caller.reset(mark)
