"""Halo as middleware in an MCP server, with a session for each signed-in caller."""

import json
from typing import Any

from anyio import to_thread
from mcp.server import ServerRequestContext
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import principal_components
from mcp.server.context import CallNext

from halo_format import HaloSession, Store
from halo_format.hosts import FETCH_TOOL, Gate, admitting_maps


class HaloMiddleware:
    """Use it as `MCPServer(..., middleware=[HaloMiddleware(store)])`."""

    def __init__(self, store: Store) -> None:
        self.store = store

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> Any:
        token = get_access_token()
        # Callers who can't be told apart must not share maps, so they get their results whole.
        if token is None or ctx.method not in ("tools/list", "tools/call"):
            return await call_next(ctx)

        # A session is only a name in the store, so any worker can open it for each request.
        gate = Gate(HaloSession(self.store, name=json.dumps(principal_components(token))))
        params = ctx.params or {}
        name, arguments = params.get("name", ""), params.get("arguments") or {}
        if name == FETCH_TOOL:
            content = await to_thread.run_sync(gate.fetch_content, arguments)
            return {"content": content, "resultType": "complete"}

        result: Any = await call_next(ctx)
        if ctx.method == "tools/call":
            return await to_thread.run_sync(gate.encode_result, name, arguments, result) or result

        tools = [with_wider_schema(tool) for tool in result["tools"]]
        is_first_page = params.get("cursor") is None
        return {**result, "tools": [*tools, gate.fetch_tool] if is_first_page else tools}


def with_wider_schema(tool: dict[str, Any]) -> dict[str, Any]:
    """Clients check a result against the tool's output schema, which must allow a map."""
    if "outputSchema" not in tool:
        return tool
    return {**tool, "outputSchema": admitting_maps(tool["outputSchema"])}
