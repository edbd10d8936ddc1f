"""The SDK's low-level `Server`, which has one handler a method and no list of tools.

An `MCPServer` that is never run holds the views and their tools. A handler in front of each of
the server's own answers for those, and passes on the rest.
"""

import logging
from collections.abc import Awaitable, Callable
from functools import partial, update_wrapper
from typing import Any

from mcp import MCPError, types
from mcp.server import CallNext, HandlerResult, MCPServer, Server, ServerRequestContext
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ResourceError, ToolError, UnexpectedToolError
from mcp.server.mcpserver.resources import Resource
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from holon.view._servers.mcpserver import advertise_apps

logger = logging.getLogger("holon.view")

_Context = ServerRequestContext[Any, Any]
_Handler = Callable[[_Context, Any], Awaitable[HandlerResult]]


class LowLevelTarget:
    def __init__(self, server: Server[Any]) -> None:
        self._server = server

    def add_tool(self, handler: Callable[..., Any], **options: Any) -> None:
        self._front().tools.add_tool(handler, **options)

    def add_view(self, view: Resource) -> None:
        front = self._front()
        front.views[view.uri] = view
        front.tools.add_resource(view)

    def _front(self) -> "_Front":
        for middleware in self._server.middleware:
            if isinstance(middleware, _Front):
                return middleware
        front = _Front(self._server)
        self._server.middleware += [advertise_apps, front]
        return front


class _Front:
    """The handlers, and middleware that keeps them in front of any that the server gains later."""

    def __init__(self, server: Server[Any]) -> None:
        self.tools: MCPServer[Any] = MCPServer(server.name, log_level=None)
        self.views: dict[str, Resource] = {}
        self._server = server
        self._in_front: dict[str, _Handler] = {}
        self._boundary = RequestStateBoundary(
            RequestStateSecurity.ephemeral(), default_audience=server.name
        )
        self._step_in_front()

    async def __call__(self, ctx: _Context, call_next: CallNext) -> HandlerResult:
        self._step_in_front()
        # A tool that asks a question trusts its state to come back unchanged.
        if (
            ctx.method == "tools/call"
            and not any(isinstance(each, RequestStateBoundary) for each in self._server.middleware)
            and await self._tool((ctx.params or {}).get("name"))
        ):
            return await self._boundary(ctx, call_next)
        return await call_next(ctx)

    def _step_in_front(self) -> None:
        handlers: list[tuple[str, type[types.RequestParams], Callable[..., Any]]] = [
            ("tools/list", types.PaginatedRequestParams, self._list_tools),
            ("tools/call", types.CallToolRequestParams, self._call_tool),
            ("resources/list", types.PaginatedRequestParams, self._list_resources),
            ("resources/read", types.ReadResourceRequestParams, self._read_resource),
        ]
        for method, params_type, handler in handlers:
            entry = self._server.get_request_handler(method)
            if entry is None or entry.handler is not self._in_front.get(method):
                self._in_front[method] = partial(handler, entry and entry.handler)
                if entry:
                    # So that marks on the server's own handler, such as its scopes, are still seen.
                    update_wrapper(self._in_front[method], entry.handler)
                self._server.add_request_handler(
                    method, entry.params_type if entry else params_type, self._in_front[method]
                )

    async def _tool(self, name: object) -> types.Tool | None:
        return next((tool for tool in await self.tools.list_tools() if tool.name == name), None)

    async def _list_tools(self, own: _Handler | None, ctx: _Context, params: Any) -> HandlerResult:
        ours = [
            tool
            if _may_be_structured(tool, ctx)
            else tool.model_copy(update={"output_schema": None})
            for tool in await self.tools.list_tools()
        ]
        page = await own(ctx, params) if own else {"tools": []}
        return _merged(page, types.ListToolsResult, "tools", "name", ours, params.cursor)

    async def _list_resources(
        self, own: _Handler | None, ctx: _Context, params: Any
    ) -> HandlerResult:
        ours = await self.tools.list_resources()
        page = await own(ctx, params) if own else {"resources": []}
        return _merged(page, types.ListResourcesResult, "resources", "uri", ours, params.cursor)

    async def _call_tool(
        self, own: _Handler | None, ctx: _Context, params: types.CallToolRequestParams
    ) -> HandlerResult:
        tool = await self._tool(params.name)
        if tool is None and own:
            return await own(ctx, params)
        context: Context[Any, Any] = Context(
            request_context=ctx, mcp_server=self.tools, input_params=params
        )
        try:
            result = await self.tools.call_tool(params.name, params.arguments or {}, context)
        except ToolError as error:
            if isinstance(error, UnexpectedToolError):
                logger.exception("the tool %r failed", params.name)
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        if tool and isinstance(result, types.CallToolResult) and not _may_be_structured(tool, ctx):
            return types.CallToolResult(content=result.content, is_error=result.is_error)
        return result

    async def _read_resource(
        self, own: _Handler | None, ctx: _Context, params: types.ReadResourceRequestParams
    ) -> HandlerResult:
        view = self.views.get(params.uri)
        if view is None:
            if own:
                return await own(ctx, params)
            raise MCPError(types.INVALID_PARAMS, f"Unknown resource: {params.uri}")
        try:
            text = str(await view.read())
        except ResourceError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from error
        contents = types.TextResourceContents(
            uri=view.uri, text=text, mime_type=view.mime_type, _meta=view.meta
        )
        return types.ReadResourceResult(contents=[contents])


def _merged(
    page: HandlerResult,
    kind: type[types.Result],
    field: str,
    key: str,
    ours: list[Any],
    cursor: str | None,
) -> HandlerResult:
    """A page of the server's own list, without what we answer for. The first starts with that."""
    if isinstance(page, dict):
        page = kind.model_validate(page)
    if not isinstance(page, kind):
        return page
    taken = {getattr(item, key) for item in ours}
    theirs = [item for item in getattr(page, field) if getattr(item, key) not in taken]
    return page.model_copy(update={field: [*(ours if cursor is None else ()), *theirs]})


def _may_be_structured(tool: types.Tool, ctx: _Context) -> bool:
    """Before the protocol of 2026, structured output had to be an object."""
    is_object = tool.output_schema is None or tool.output_schema.get("type") == "object"
    return is_object or ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
