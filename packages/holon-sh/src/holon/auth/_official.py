"""Protecting the official SDK's `MCPServer` and its low-level `Server`."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from mcp.server import MCPServer, Server
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE, TransportSecuritySettings
from mcp.types import CallToolResult, TextContent
from starlette.applications import Starlette

from holon.auth import _sdk
from holon.auth._apps import guard
from holon.auth._errors import AccessDenied
from holon.auth._policy import Policy
from holon.auth._scopes import check_caller, every_marked_scope, scopes_of

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


class OfficialServer:
    """What the two have in common."""

    def __init__(self, server: MCPServer[Any] | Server[Any]) -> None:
        self._server = server

    @property
    def has_auth(self) -> bool:
        return any(isinstance(layer, _ToolCheck) for layer in self._server.middleware)

    async def listed_name(self, called: str) -> str:
        return called

    def install(self, policy: Policy) -> None:
        if self._has_http_app():
            raise RuntimeError(
                "call protect() before streamable_http_app(): that app checks no tokens"
            )
        self._server.middleware.append(_ToolCheck(policy))

    def _has_http_app(self) -> bool:
        try:
            return self._server.session_manager is not None
        except RuntimeError:
            return False


class HighLevel(OfficialServer):
    _server: MCPServer[Any]

    def __init__(self, server: MCPServer[Any]) -> None:
        super().__init__(server)
        self._function_of = _sdk.tool_functions(server)

    @property
    def has_auth(self) -> bool:
        return self._server.settings.auth is not None

    async def names(self) -> list[str]:
        return [tool.name for tool in await self._server.list_tools()]

    async def scopes(self, name: str) -> list[str] | None:
        if self._function_of is None:
            return every_marked_scope()
        return scopes_of(self._function_of(name))

    def install(self, policy: Policy) -> None:
        super().install(policy)
        self._server.settings.auth = policy.settings
        _sdk.set_token_verifier(self._server, policy.verifier)
        for name in ("streamable_http_app", "sse_app"):
            _sdk.wrap_app_builder(self._server, name, partial(_build_app, policy))


class LowLevel(OfficialServer):
    """One handler serves every tool, so its scopes are those of them all."""

    _server: Server[Any]

    async def names(self) -> list[str]:
        return ["any tool"]  # Only a request can list them, and `scopes` ignores the name.

    async def scopes(self, name: str) -> list[str] | None:
        entry = self._server.get_request_handler("tools/call")
        return None if entry is None else scopes_of(entry.handler)

    def install(self, policy: Policy) -> None:
        def build_app(build: Callable[..., Starlette], **options: Any) -> Starlette:
            if options.get("auth") or options.get("token_verifier"):
                raise ValueError("protect() already gave this server its auth and token_verifier")
            options |= {"auth": policy.settings, "token_verifier": policy.verifier}
            return _build_app(policy, build, **options)

        super().install(policy)
        _sdk.wrap_app_builder(self._server, "streamable_http_app", build_app)


class _ToolCheck:
    """On every transport, refuses a call before the tool's resolvers run or ask their questions."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    async def __call__(
        self, ctx: ServerRequestContext[Any, Any], call_next: CallNext
    ) -> HandlerResult:
        if ctx.method != "tools/call":
            return await call_next(ctx)
        name = (ctx.params or {}).get("name")
        try:
            if (needed := await self._policy.needed_by(name)) is not None:
                check_caller(needed)
            return await call_next(ctx)  # A low-level handler lets `AccessDenied` through.
        except AccessDenied as denied:
            text = f"Error executing tool {name}: {denied}"
            return CallToolResult(content=[TextContent(type="text", text=text)], is_error=True)


def _build_app(policy: Policy, build: Callable[..., Starlette], **options: Any) -> Starlette:
    is_local = options.get("host", "127.0.0.1") in (*_LOOPBACK, "::1")
    if is_local and options.get("transport_security") is None:
        options["transport_security"] = _own_hosts(str(policy.settings.resource_server_url))
    limit = options.get("max_request_body_size", DEFAULT_MAX_REQUEST_BODY_SIZE)
    return guard(build(**options), policy, limit)


def _own_hosts(resource: str) -> TransportSecuritySettings:
    """The SDK's check against DNS rebinding for a server on loopback, plus its public name."""
    url = urlsplit(resource)
    host = url.netloc.rpartition("@")[2]
    with_port = host if url.port else f"{host}:{443 if url.scheme == 'https' else 80}"
    return TransportSecuritySettings(
        allowed_hosts=[*(f"{name}:*" for name in _LOOPBACK), host, with_port],
        allowed_origins=[*(f"http://{name}:*" for name in _LOOPBACK), f"{url.scheme}://{host}"],
    )
