"""Protecting a fastmcp server. This module is imported only when `protect` is given one."""

# fastmcp is the user's dependency, so it is not there when this is type-checked.
# mypy: disable-error-code="import-not-found, misc, unused-ignore"

from collections.abc import Callable
from typing import Any

from fastmcp.exceptions import AuthorizationError, ToolError
from fastmcp.server.auth import AuthProvider
from fastmcp.server.middleware import Middleware
from fastmcp.server.providers.addressing import parse_hashed_backend_name
from mcp.server.auth.provider import AccessToken
from starlette.applications import Starlette
from starlette.routing import Route

from holon.auth import _sdk
from holon.auth._apps import guard
from holon.auth._errors import AccessDenied
from holon.auth._metadata import Metadata
from holon.auth._policy import Policy
from holon.auth._scopes import check_caller, scopes_of


class FastMCPServer:
    def __init__(self, server: Any) -> None:
        self._server = server

    @property
    def has_auth(self) -> bool:
        return self._server.auth is not None

    async def names(self) -> list[str]:
        return [tool.name for tool in await self._server.list_tools(run_middleware=False)]

    async def listed_name(self, called: str) -> str:
        """A tool of a `FastMCPApp` also answers to a hashed name, unless another tool has it."""
        hashed = parse_hashed_backend_name(called)
        if hashed is None or await self._server.get_tool(called):
            return called
        tool = await self._server.get_tool_by_hash(*hashed)
        return called if tool is None else str(tool.name)

    async def scopes(self, name: str) -> list[str] | None:
        tool = await self._server.get_tool(name)
        while hasattr(tool, "parent_tool"):  # A transformed tool calls the one that it came from.
            tool = tool.parent_tool
        if mounted := _sdk.mounted_original(tool):
            return await FastMCPServer(mounted[0]).scopes(mounted[1])
        return scopes_of(getattr(tool, "fn", None))

    def install(self, policy: Policy) -> None:
        def build_app(build: Callable[..., Starlette], *args: Any, **options: Any) -> Starlette:
            return guard(build(*args, **options), policy)

        self._server.auth = _Provider(policy)
        self._server.add_middleware(_Checks(policy))
        _sdk.wrap_app_builder(self._server, "http_app", build_app)


class _Provider(AuthProvider):
    def __init__(self, policy: Policy) -> None:
        super().__init__(required_scopes=policy.required)
        self._policy = policy

    async def verify_token(self, token: str) -> AccessToken | None:
        return await self._policy.verifier.verify_token(token)

    def get_routes(self, mcp_path: str | None = None) -> list[Route]:
        return [Metadata(self._policy).route]


class _Checks(Middleware):
    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    async def on_request(self, context: Any, call_next: Any) -> Any:
        """fastmcp doesn't tell whether an app was built before `protect`, so refuse its callers."""
        serving = context.fastmcp_context and context.fastmcp_context.request_context
        if serving and serving.request is not None and "user" not in serving.request.scope:
            raise AuthorizationError("this app checks no tokens: call protect() before http_app()")
        return await call_next(context)

    async def on_call_tool(self, context: Any, call_next: Any) -> Any:
        """On every transport, refuse a call before the tool's dependencies run."""
        name = context.message.name
        if (needed := await self._policy.needed_by(name)) is not None:
            try:
                check_caller(needed)
            except AccessDenied as denied:
                raise ToolError(f"Error executing tool {name}: {denied}") from None
        return await call_next(context)
