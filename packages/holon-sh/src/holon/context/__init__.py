"""Who is calling: `get_context().principal`, inside any handler of an MCP server."""

from holon.context._claims import Address, Claims
from holon.context._principal import Principal, RequestContext, get_context

__all__ = ["Address", "Claims", "Principal", "RequestContext", "get_context"]
