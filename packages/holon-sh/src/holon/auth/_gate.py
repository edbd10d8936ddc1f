"""The HTTP answer to each caller: in, 401 or 403."""

import json
from collections import deque

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser, RequireAuthMiddleware
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from holon.auth._metadata import Metadata
from holon.auth._policy import Policy
from holon.auth._verifier import delegated_scopes


class Gate:
    """Stands in for the SDK's guard on an MCP route, adding anonymous callers and tools' scopes.

    A tool's scopes are checked here because only an HTTP challenge makes a client sign in or ask
    for more, and by the time that a handler runs, the status line may have been sent.
    """

    def __init__(
        self, app: ASGIApp, policy: Policy, metadata: Metadata, max_body_size: int
    ) -> None:
        self._app = app
        self._policy = policy
        self._metadata = metadata
        self._max_body_size = max_body_size

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        policy, user = self._policy, scope.get("user")
        token = user.access_token if isinstance(user, AuthenticatedUser) else None
        is_anonymous = policy.allow_anonymous and "authorization" not in Headers(scope=scope)
        needed = None
        if scope["method"] == "POST" and (is_anonymous or token):
            body, receive = await _peek_body(receive, self._max_body_size)
            needed = await policy.needed_by(_called_tool(body))
        required = [*policy.required, *(needed or ())]

        if token:
            is_admitted = set(required) <= set(token.scopes)
        else:
            is_admitted = is_anonymous and needed is None
        if is_admitted:
            await self._app(scope, receive, send)
            return
        # A client asks for just the challenge's scopes, and would lose those that it holds.
        others = delegated_scopes(token) if token else policy.sign_in_scopes
        refuse = RequireAuthMiddleware(
            self._app,
            required,
            self._metadata.url_for(scope),
            scopes_supported=policy.as_requested([*others, *required]),
        )
        await refuse(scope, receive, send)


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
