"""Errors of `holon.auth`. Only the first is public: the others end as a 401 and a log line.

ToolError
    AccessDenied    the caller may not use a tool
IssuerError         the issuer's keys could not be fetched
TokenRefused        a token failed a check
"""

from mcp.server.mcpserver.exceptions import ToolError


class AccessDenied(ToolError):
    """The caller is anonymous, or lacks a scope that the tool requires."""


class IssuerError(Exception):
    """The issuer's keys could not be fetched."""


class TokenRefused(Exception):
    """A token failed a check."""
