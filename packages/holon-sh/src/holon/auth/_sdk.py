"""Every use that `holon.auth` makes of something that the SDK or fastmcp does not publish.

`tests/holon_sh/auth/test_sdk.py` fails when one stops fitting. At run time, each then falls back
on refusing more, or logs that it can't.
"""

import functools
import gc
import logging
import sys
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


def registrations() -> list[Any]:
    """Every record, in any server of this process, of a function `fn` that is a tool.

    `@server.tool()` leaves no trace on the function, and nothing lists the servers. But an object
    refers to its class, so the collector can find these. If the SDK's are gone, that is logged.
    """
    kinds: list[type] = []
    try:
        from mcp.server.extension import ToolBinding
        from mcp.server.mcpserver.tools import Tool

        Tool.model_fields["fn"], ToolBinding.__dataclass_fields__["fn"]
        kinds += [Tool, ToolBinding]
        if "fastmcp.tools" in sys.modules:
            kinds.append(sys.modules["fastmcp.tools"].FunctionTool)
    except (AttributeError, ImportError, KeyError):
        logger.warning(
            "This release of mcp or fastmcp hides its tools, so without protect(), require_scopes "
            "guards nothing if it is above the decorator that registers the tool. Upgrade holon-sh"
        )
    for kind in kinds:  # The list grows as it is read, so this reaches subclasses at any depth.
        kinds += kind.__subclasses__()
    # One that another thread is still making has no `fn` yet.
    return [each for each in gc.get_referrers(*kinds) if type(each) in kinds and "fn" in vars(each)]


def replace_function(registration: Any, function: Callable[..., Any]) -> None:
    """Nothing public changes a tool's function, and a `ToolBinding` is frozen."""
    vars(registration)["fn"] = function


def mounted_original(tool: object) -> tuple[Any, str] | None:
    """The server and the name behind a tool that one fastmcp server has from mounting another.

    Without it, `require_scopes` still guards the function, but no challenge names its scopes.
    """
    server, name = getattr(tool, "_server", None), getattr(tool, "_original_name", None)
    return None if server is None or name is None else (server, name)
