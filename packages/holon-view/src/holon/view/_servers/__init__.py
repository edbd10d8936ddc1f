"""Adding a view and its tools to each kind of server, through its public interface alone."""

from collections.abc import Callable
from typing import Any, Protocol

from mcp.server import MCPServer, Server
from mcp.server.mcpserver.resources import Resource

from holon.view._servers.fastmcp import FastMCPTarget, is_fastmcp
from holon.view._servers.lowlevel import LowLevelTarget
from holon.view._servers.mcpserver import MCPServerTarget


class Target(Protocol):
    def add_tool(self, handler: Callable[..., Any], **options: Any) -> None: ...

    def add_view(self, view: Resource) -> None:
        """Serve the view, and advertise the MCP Apps extension."""


def adapt(server: object) -> Target:
    """The way to add to this server.

    Raises:
        TypeError: If it is no server that we know.
    """
    if isinstance(server, MCPServer):
        return MCPServerTarget(server)
    if isinstance(server, Server):
        return LowLevelTarget(server)
    if is_fastmcp(server):
        return FastMCPTarget(server)
    raise TypeError(
        "write @view.tool(server), with an MCPServer, a low-level Server or a fastmcp.FastMCP; "
        f"got {server!r}"
    )
