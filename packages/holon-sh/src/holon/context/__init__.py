"""Who is calling: `get_context().principal`, inside any handler of an MCP server."""

from holon.context._claims import Claims
from holon.context._principal import Principal, get_context

__all__ = ["Claims", "Principal", "get_context"]
