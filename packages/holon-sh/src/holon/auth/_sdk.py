"""Every use that `holon.auth` makes of something that the SDK or fastmcp does not publish.

The tests of `holon.auth` fail when one stops fitting. At run time, a request then fails too.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from mcp.server import MCPServer
from mcp.server.auth.provider import TokenVerifier


def wrap_method(server: object, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace a method of one server with `wrapper(method, ...)`.

    `run()` builds its HTTP app itself, and no middleware sees a tool that calls `call_tool`.
    """
    method = getattr(server, name)
    setattr(server, name, functools.wraps(method)(functools.partial(wrapper, method)))


def set_token_verifier(server: MCPServer[Any], verifier: TokenVerifier) -> None:
    """Only the constructor takes one."""
    server._token_verifier = verifier


def registered_tools(server: MCPServer[Any]) -> list[str]:
    """Every tool's name. A subclass's `list_tools` may show each caller only some."""
    return [tool.name for tool in server._tool_manager.list_tools()]


def registered_function(server: MCPServer[Any], method: str, name: str) -> object:
    """The function behind a tool, a prompt or a resource's URI, which nothing public gives."""
    found: object = None
    if method == "tools/call":
        found = server._tool_manager.get_tool(name)
    elif method == "prompts/get":
        found = server._prompt_manager.get_prompt(name)
    elif method == "resources/read":
        resources = server._resource_manager
        found = resources._resources.get(name)
        with contextlib.suppress(ValueError):  # The SDK will refuse the URI as well.
            templates = resources.list_templates()
            found = found or next((t for t in templates if t.matches(name) is not None), None)
    return getattr(found, "fn", None)


def forget_copied_functions() -> None:
    """fastmcp calls a cached copy of a function whose annotations it had to resolve.

    A copy that was made before the function was guarded has no guard.
    """
    if (module := sys.modules.get("fastmcp.utilities.types")) is not None:
        module.get_cached_typeadapter.cache_clear()


def mounted_servers(provider: Any) -> Iterator[Any]:
    """Every fastmcp server that is mounted in this one, at any depth."""
    server = getattr(provider, "server", None)
    if hasattr(server, "providers"):
        yield server
    for inner in (server, getattr(provider, "_inner", None), *getattr(provider, "providers", ())):
        if inner is not None:
            yield from mounted_servers(inner)


def mounted_original(component: Any, asked: str) -> tuple[Any, str] | None:
    """The server, and the name or URI there, of what one fastmcp server has from mounting another.

    Without it, `require_scopes` still guards the function, but no challenge names its scopes.
    """
    server = getattr(component, "_server", None)
    name = getattr(component, "_original_name", None) or getattr(component, "_original_uri", None)
    if template := getattr(component, "_original_uri_template", None):
        from fastmcp.resources.template import expand_uri_template  # type: ignore[import-not-found]

        name = expand_uri_template(template, component.matches(asked))
    return None if server is None or name is None else (server, name)
