"""Protecting a fastmcp server. This module is imported only when `protect` is given one."""

# fastmcp is the user's dependency, so it is not there when this is type-checked.
# mypy: disable-error-code="import-not-found, misc, unused-ignore"

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from fastmcp.exceptions import AuthorizationError, ToolError
from fastmcp.server.auth import AuthProvider
from fastmcp.server.middleware import Middleware
from fastmcp.server.providers import Provider
from fastmcp.server.providers.addressing import parse_hashed_backend_name
from mcp.server.auth.provider import AccessToken
from starlette.applications import Starlette
from starlette.routing import Route

from holon.auth import _sdk
from holon.auth._errors import AccessDenied, SetupError
from holon.auth._gate import add_gates
from holon.auth._metadata import Metadata
from holon.auth._policy import CALL_TOOL, Policy
from holon.auth._scopes import check_caller, scopes_of, serving_request

logger = logging.getLogger("holon.auth")


class FastMCPServer:
    def __init__(self, server: Any) -> None:
        self._server = server

    @property
    def has_auth(self) -> bool:
        return self._server.auth is not None

    async def listing(self) -> list[tuple[str, str]]:
        """A provider's own lists have the components that are disabled, too."""
        server = self._server
        templates = await Provider.list_resource_templates(server)
        return [
            *((CALL_TOOL, tool.name) for tool in await Provider.list_tools(server)),
            *(("prompts/get", prompt.name) for prompt in await Provider.list_prompts(server)),
            *(("resources/read", str(each.uri)) for each in await Provider.list_resources(server)),
            *(("resources/read", template.uri_template) for template in templates),
        ]

    async def known_tools(self, wanted: Iterable[str]) -> list[str]:
        """A transform may leave a tool out of the list, and still let it be called."""
        listed = [tool.name for tool in await Provider.list_tools(self._server)]
        return listed + [name for name in wanted if await self._server.get_tool(name)]

    async def tool_names(self, called: str) -> list[str]:
        return [called, *(tool.name for tool in await self._reached(CALL_TOOL, called))]

    async def scopes(self, method: str, name: str) -> list[str] | None:
        if not (reached := await self._reached(method, name)):
            return None
        if mounted := _sdk.mounted_original(reached[-1], name):
            return await FastMCPServer(mounted[0]).scopes(method, mounted[1])
        return scopes_of(getattr(reached[-1], "fn", None))

    async def _reached(self, method: str, name: str) -> list[Any]:
        """The component that a request is for, and then any that it was transformed from."""
        server = self._server
        found = None
        if method == CALL_TOOL:
            found = await server.get_tool(name)
            # A tool of a `FastMCPApp` also answers to a hashed name.
            if found is None and (hashed := parse_hashed_backend_name(name)):
                found = await server.get_tool_by_hash(*hashed)
        elif method == "prompts/get":
            found = await server.get_prompt(name)
        elif method == "resources/read":
            found = await server.get_resource(name) or await server.get_resource_template(name)
        reached = []
        while found is not None:
            reached.append(found)
            found = getattr(found, "parent_tool", None)
        return reached

    def install(self, policy: Policy) -> None:
        def build_app(build: Callable[..., Starlette], *args: Any, **options: Any) -> Starlette:
            return add_gates(build(*args, **options), policy)

        async def call_tool(call: Callable[..., Any], name: str, *args: Any, **kwargs: Any) -> Any:
            """fastmcp calls this before its middleware and again after, whoever the caller is."""
            try:
                check_caller(await policy.needed_for(CALL_TOOL, name))
            except AccessDenied as denied:
                raise ToolError(f"Error executing tool {name}: {denied}") from None
            return await call(name, *args, **kwargs)

        self._server.auth = _Provider(policy)
        self._server.middleware.insert(0, _Checks(policy, self))
        _sdk.wrap_method(self._server, "call_tool", call_tool)
        _sdk.wrap_method(self._server, "http_app", build_app)


class _Provider(AuthProvider):
    def __init__(self, policy: Policy) -> None:
        super().__init__(required_scopes=policy.required)
        self._policy = policy

    async def verify_token(self, token: str) -> AccessToken | None:
        return await self._policy.verifier.verify_token(token)

    def get_routes(self, mcp_path: str | None = None) -> list[Route]:
        return [Metadata(self._policy).route]


class _Checks(Middleware):
    def __init__(self, policy: Policy, server: FastMCPServer) -> None:
        self._policy = policy
        self._known_tools = partial(server.known_tools, policy.tool_scopes)

    async def on_request(self, context: Any, call_next: Any) -> Any:
        serving = context.fastmcp_context and context.fastmcp_context.request_context
        try:
            await self._policy.check_admitted(serving and serving.request)
            await self._policy.check_names(self._known_tools)
        except SetupError as slip:
            logger.error("Refused a request: %s", slip)
            raise AuthorizationError(str(slip)) from None
        except AccessDenied as denied:
            raise AuthorizationError(str(denied)) from None
        with serving_request():
            return await call_next(context)
