"""The SDK's `MCPServer`."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from mcp.server import CallNext, HandlerResult, MCPServer, ServerRequestContext
from mcp.server.apps import EXTENSION_ID
from mcp.server.mcpserver.resources import Resource

logger = logging.getLogger("holon.view")


@dataclass(frozen=True)
class MCPServerTarget:
    server: MCPServer[Any]

    def add_tool(self, handler: Callable[..., Any], **options: Any) -> None:
        self.server.add_tool(handler, **options)

    def add_view(self, view: Resource) -> None:
        self.server.add_resource(view)
        if advertise_apps not in self.server.middleware:
            self.server.middleware.append(advertise_apps)
            # The SDK lets this be assigned, and a subclass may use the name for something else.
            listed = self.server.extensions
            if isinstance(listed, MappingProxyType):
                self.server.extensions = MappingProxyType({EXTENSION_ID: {}, **listed})


async def advertise_apps(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """Add MCP Apps to the capabilities. A server takes extensions only once, before any view."""
    result = await call_next(ctx)
    if ctx.method not in ("initialize", "server/discover"):
        return result
    if not isinstance(result, dict) or not isinstance(result.get("capabilities"), dict):
        logger.warning("cannot advertise MCP Apps: give the server extensions=[Apps()]")
        return result
    extensions = {EXTENSION_ID: {}, **(result["capabilities"].get("extensions") or {})}
    return {**result, "capabilities": {**result["capabilities"], "extensions": extensions}}
