"""Turning authentication on for an `MCPServer`.

The SDK has no setting for anonymous callers and no hook into the HTTP apps that `run()` builds,
so this module, and no other, reaches into the server.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from mcp.server import MCPServer
from mcp.server.auth.middleware.bearer_auth import RequireAuthMiddleware
from mcp.server.auth.provider import TokenVerifier
from mcp.server.auth.settings import AuthSettings
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE
from mcp.types import CallToolResult, TextContent
from starlette.applications import Starlette
from starlette.routing import Mount, Route

from holon.auth._errors import AccessDenied
from holon.auth._gate import Gate
from holon.auth._issuer import is_http_url
from holon.auth._scopes import check_caller, checked_scopes, scopes_of
from holon.auth._verifier import JWTVerifier


def protect(
    server: MCPServer[Any],
    *,
    issuer: str,
    resource: str,
    audience: str | Iterable[str] | None = None,
    scopes: Iterable[str] = (),
    allow_anonymous: bool = False,
    verifier: TokenVerifier | None = None,
) -> None:
    """Make `server` check a bearer token on every MCP request over HTTP.

    Call it before `run()` or `streamable_http_app()`. It also publishes the metadata from which
    clients learn where to sign in.

    Args:
        server: A server made without `auth=`.
        issuer: The URL of the issuer, exactly as in its tokens' `iss`.
        resource: The URL at which clients reach this server's MCP endpoint.
        audience: The `aud` that tokens must name, if it is not `resource`.
        scopes: Scopes that every token must have.
        allow_anonymous: Admit requests with no `Authorization` header. A bad token is still a 401.
        verifier: Checks tokens, audience included, in place of `JWTVerifier(issuer, audience)`.

    Raises:
        TypeError: If `scopes` is one string.
        ValueError: If a setting is malformed, or the server already checks tokens.
        RuntimeError: If the server's HTTP app was already built, and so would stay open.
    """
    for argument, url in (("issuer", issuer), ("resource", resource)):
        if not is_http_url(url):
            raise ValueError(f"{argument} must be an https:// URL, got {url!r}")
    if verifier is not None and audience is not None:
        raise ValueError("audience would be ignored: give it to the verifier instead")
    if server.settings.auth is not None:
        raise ValueError(f"server {server.name!r} already has auth settings")
    if _has_http_app(server):
        raise RuntimeError("call protect() before streamable_http_app(): that app checks no tokens")

    settings = {
        "issuer_url": issuer,
        "resource_server_url": resource,
        "required_scopes": checked_scopes(scopes) or None,
        "validate_token_resource": False,
    }
    if verifier is None:
        verifier = JWTVerifier(issuer, resource if audience is None else audience)
    server.settings.auth = AuthSettings.model_validate(settings)
    server._token_verifier = verifier
    server.middleware.append(functools.partial(_check_tool_scopes, server))
    for name in ("streamable_http_app", "sse_app"):
        setattr(server, name, _gated(server, getattr(server, name), allow_anonymous))


def _has_http_app(server: MCPServer[Any]) -> bool:
    try:
        return server.session_manager is not None
    except RuntimeError:
        return False


def _scopes_of_tool(server: MCPServer[Any], name: object) -> list[str] | None:
    tool = server._tool_manager.get_tool(name) if isinstance(name, str) else None
    return None if tool is None else scopes_of(tool.fn)


async def _check_tool_scopes(
    server: MCPServer[Any], ctx: ServerRequestContext[Any, Any], call_next: CallNext
) -> HandlerResult:
    """On every transport, refuse a call before the tool's resolvers run or ask their questions."""
    name = (ctx.params or {}).get("name") if ctx.method == "tools/call" else None
    if (needed := _scopes_of_tool(server, name)) is not None:
        try:
            check_caller(needed)
        except AccessDenied as denied:
            text = f"Error executing tool {name}: {denied}"
            return CallToolResult(content=[TextContent(type="text", text=text)], is_error=True)
    return await call_next(ctx)


def _gated(
    server: MCPServer[Any], build_app: Callable[..., Starlette], allow_anonymous: bool
) -> Callable[..., Starlette]:
    @functools.wraps(build_app)
    def build_gated_app(**options: Any) -> Starlette:
        app = build_app(**options)
        gates = 0
        for route in app.routes:
            if isinstance(route, Route | Mount) and isinstance(route.app, RequireAuthMiddleware):
                route.app = Gate(
                    route.app,
                    functools.partial(_scopes_of_tool, server),
                    allow_anonymous=allow_anonymous,
                    max_body_size=options.get(
                        "max_request_body_size", DEFAULT_MAX_REQUEST_BODY_SIZE
                    ),
                )
                gates += 1
        if not gates:
            raise RuntimeError("this version of mcp built an app that checks no tokens")
        return app

    return build_gated_app
