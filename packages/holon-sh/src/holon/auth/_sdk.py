"""Every use that `holon.auth` makes of something that the SDK or fastmcp does not publish.

`tests/holon_sh/auth/test_sdk.py` fails when one stops fitting. At run time, each then falls back
on refusing more, never less.
"""

import functools
import logging
from collections.abc import Callable
from typing import Any

from mcp.server import MCPServer
from mcp.server.auth.provider import TokenVerifier
from starlette.applications import Starlette

logger = logging.getLogger("holon.auth")


def wrap_app_builder(server: object, name: str, wrapper: Callable[..., Starlette]) -> None:
    """Replace a method of one server with `wrapper(method, ...)`.

    `run()` builds its HTTP app itself and has no hook for it. If it stopped calling the method,
    the framework's own guard would still ask every request for a token.
    """
    build = getattr(server, name)
    setattr(server, name, functools.wraps(build)(functools.partial(wrapper, build)))


def set_token_verifier(server: MCPServer[Any], verifier: TokenVerifier) -> None:
    """Only the constructor takes one. If this had no effect, `guard` would close every route."""
    server._token_verifier = verifier


def tool_functions(server: MCPServer[Any]) -> Callable[[str], object] | None:
    """A look-up of each tool's function, which nothing public gives; `None` if it is gone."""

    def function_of(name: str) -> object:
        tool = server._tool_manager.get_tool(name)
        return None if tool is None else tool.fn

    try:
        server._tool_manager.get_tool("")
        from mcp.server.mcpserver.tools import Tool

        Tool.model_fields["fn"]
    except (AttributeError, ImportError, KeyError, TypeError):
        logger.warning(
            "This release of mcp hides which function a tool runs, so every tool now needs every "
            "scope that require_scopes was given. Upgrade holon-sh"
        )
        return None
    return function_of


def mounted_original(tool: object) -> tuple[Any, str] | None:
    """The server and the name behind a tool that one fastmcp server has from mounting another.

    Without it, `require_scopes` still guards the function, but no challenge names its scopes.
    """
    server, name = getattr(tool, "_server", None), getattr(tool, "_original_name", None)
    return None if server is None or name is None else (server, name)
