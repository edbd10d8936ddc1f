"""The HTTP answer to each caller: in, 401 or 403."""

import json
from collections import deque
from collections.abc import Callable

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser, RequireAuthMiddleware
from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope, Send

from holon.auth._scopes import is_scope

ScopesOfTool = Callable[[object], list[str] | None]


class Gate:
    """Stands in for the SDK's guard on an MCP route, adding anonymous callers and tools' scopes.

    A tool's scopes are checked here because only an HTTP challenge makes a client sign in or ask
    for more, and by the time that a handler runs, the status line may have been sent.
    """

    def __init__(
        self,
        guard: RequireAuthMiddleware,
        scopes_of_tool: ScopesOfTool,
        *,
        allow_anonymous: bool,
        max_body_size: int,
    ) -> None:
        self._guard = guard
        self._scopes_of_tool = scopes_of_tool
        self._allow_anonymous = allow_anonymous
        self._max_body_size = max_body_size

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        user = scope.get("user")
        is_anonymous = self._allow_anonymous and "authorization" not in Headers(scope=scope)
        needed = None
        if scope["method"] == "POST" and (is_anonymous or isinstance(user, AuthenticatedUser)):
            body, receive = await _peek_body(receive, self._max_body_size)
            needed = self._scopes_of_tool(_called_tool(body))

        if needed is not None:
            held = user.scopes if isinstance(user, AuthenticatedUser) else []
            await self._guard_for(needed, held)(scope, receive, send)
        elif is_anonymous:
            await self._guard.app(scope, receive, send)
        else:
            await self._guard(scope, receive, send)

    def _guard_for(self, needed: list[str], held: list[str]) -> RequireAuthMiddleware:
        required = [*self._guard.required_scopes, *needed]
        # A client asks for just the scopes in the challenge, and would lose those that it holds.
        wanted = list(dict.fromkeys([*filter(is_scope, held), *required]))
        return RequireAuthMiddleware(
            self._guard.app, required, self._guard.resource_metadata_url, scopes_supported=wanted
        )


async def _peek_body(receive: Receive, limit: int) -> tuple[bytes, Receive]:
    """The body, cut short once past `limit`, and a `receive` that starts over."""
    messages: deque[Message] = deque()
    body = bytearray()
    while len(body) <= limit:
        messages.append(await receive())
        body += messages[-1].get("body", b"")
        if not messages[-1].get("more_body"):
            break

    async def replay() -> Message:
        return messages.popleft() if messages else await receive()

    return bytes(body), replay


def _called_tool(body: bytes) -> object:
    """The tool that a request calls. Whatever is malformed is left for the SDK to refuse."""
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        return None
    match message:
        case {"method": "tools/call", "params": {"name": name}}:
            return name
    return None
