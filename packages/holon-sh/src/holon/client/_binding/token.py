"""Keeping the caller's access token from a dependency that runs in this process."""

from contextvars import ContextVar
from typing import Any

import httpx2

from holon.binding._caller import keep_caller_without_token
from holon.client._sdk import hide_access_token

_unhide: ContextVar[Any] = ContextVar("holon.unhide")


def hide_token() -> None:
    """For the rest of this task. That server's own calls are still made for the same caller."""
    keep_caller_without_token()
    hide_access_token()


def hide_token_from_transport(client: httpx2.AsyncClient) -> None:
    """The transport may be an ASGI app. `auth` still sees the token, to exchange it for another."""

    async def hide(request: httpx2.Request) -> None:
        _unhide.set(hide_access_token())

    async def show(response: httpx2.Response) -> None:
        _unhide.get()()

    client.event_hooks["request"].append(hide)
    client.event_hooks["response"].insert(0, show)
