"""Errors of `holon.view`. Bad arguments raise plain `TypeError` and `ValueError`.

ResourceError
    ViewError    the view's file cannot be served
HostError        a view cannot be previewed or checked at all
"""

from mcp.server.mcpserver.exceptions import ResourceError


class ViewError(ResourceError):
    """The view's file is missing, empty, unreadable or not UTF-8. The client gets the message."""


class HostError(Exception):
    """The server cannot be reached or has no views, or there is no browser."""
