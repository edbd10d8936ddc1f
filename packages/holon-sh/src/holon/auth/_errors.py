"""Errors of `holon.auth`. Only the first is public.

AccessDenied    the caller may not use a tool, resource, prompt or route
SetupError      the server was set up so that a guard would not hold, and so it serves nobody
IssuerError     the issuer's keys could not be fetched; it ends as a 401 and a log line
TokenRefused    a token failed a check; so does this
"""

from mcp.server.mcpserver.exceptions import ResourceError, ToolError
from starlette.exceptions import HTTPException


class AccessDenied(ToolError, ResourceError, HTTPException):
    """The caller is anonymous, or lacks a scope.

    The SDK shows its message to the client, and Starlette answers with its `status_code`.
    """

    def __init__(self, message: str = "access denied", *, status_code: int = 403) -> None:
        challenge = {"WWW-Authenticate": "Bearer"} if status_code == 401 else None
        HTTPException.__init__(self, status_code, message, challenge)

    def __str__(self) -> str:
        return str(self.detail)


class SetupError(RuntimeError):
    """The server was set up so that a guard would not hold."""


class IssuerError(Exception):
    """The issuer's keys could not be fetched."""


class TokenRefused(Exception):
    """A token failed a check."""
