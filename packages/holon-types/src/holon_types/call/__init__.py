"""`holon call`: one call of a tool, made through a generated client as a program would make it."""

from __future__ import annotations

import os
import sys
import types
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcp import MCPError
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND
from pydantic import RootModel

from holon import client
from holon.client import InputRequired, ToolFailure, ToolSuccess
from holon.tooling import variable_prefix
from holon_types import console, learn, login, reach
from holon_types.call.arguments import read_arguments
from holon_types.call.results import print_data, print_result, print_whole
from holon_types.call.terminal import Terminal, Unanswered
from holon_types.codegen import ServerSpec, render_module
from holon_types.contract import Contract, JsonObject, Tool
from holon_types.dependency import ConfigEntry, Connection, Endpoint, PythonSource
from holon_types.errors import InputError
from holon_types.lookup import Server, find_servers, find_tool
from holon_types.project.editors import endpoint_of
from holon_types.selection import Selection

_NOT_RUN = (client.ConnectFailed, client.Unauthorized, client.Forbidden, client.RateLimited)


@dataclass(frozen=True)
class Options:
    as_json: bool
    learns: bool
    validates: bool


def call(selection: Selection, name: str, pairs: Sequence[str], options: Options) -> bool:
    """Call a tool and print its result. False if it ran, or may have run, and failed.

    Raises:
        InputError: The call is wrong or can't be made, so the tool did not run.
    """
    servers, failures = find_servers(selection, name)
    if failures:
        raise failures[0]
    server, tool = find_tool(name, servers)
    label = f"{server.name}.{tool.name}"
    arguments = read_arguments(label, tool, pairs)
    lesson = learn.Lesson.of(selection.project, server, tool) if options.learns else None
    if options.as_json or lesson:  # Both want the result as the server sent it.
        server = replace(server, learned={})
    try:
        result = _send(selection, server, tool, arguments, options)
    except client.OutputError as error:
        (print_whole if options.as_json else print_result)(error.result)
        advice = "--learn widens it" if tool.name in server.learned else "--no-validate accepts it"
        console.error(f"{_worded(error, server)}; {advice}")
        return False
    except (client.ArgumentError, client.BindingError, MCPError, Unanswered) as error:
        if _was_refused(error):
            raise InputError(_worded(error, server, is_named=selection.names_servers)) from error
        console.error(
            f"{label} {error}" if isinstance(error, Unanswered) else _worded(error, server)
        )
        return False

    if options.as_json:
        print_whole(result)
    if isinstance(result, InputRequired):
        console.error(f"{label} asks for input of a kind that a terminal can't give")
    elif isinstance(result, ToolFailure):
        words = result.text or result.structured_content or "it gave no reason"
        console.error(f"{label} failed: {words}")
    elif lesson:
        _learn(lesson, result, prints=not options.as_json)
    elif not options.as_json:
        has_data = tool.output_schema is not None and result.structured_content is not None
        if has_data or tool.name in server.learned:
            print_data(result.structured_content)
        else:
            print_result(result)
    return isinstance(result, ToolSuccess)


def _send(
    selection: Selection, server: Server, tool: Tool, arguments: JsonObject, options: Options
) -> Any:
    is_named = selection.names_servers and isinstance(server.source, Connection)
    with reach.as_named([(server.alias, server.source)] if is_named else []):
        module = _client_module(server, tool, selection.project.root)
        policy = {"reuse": False, "validate_output": options.validates}
        app = module.create_sync_apps({server.alias: policy})[server.alias]
        with Terminal(f"{server.name}.{tool.name}") as terminal:
            # As a model, the arguments can't be taken for options, whatever their names.
            return app.call_tool(
                tool.name,
                RootModel[JsonObject](arguments),
                timeout=selection.settings.timeout,
                elicit=terminal.ask,
                progress=terminal.show_progress,
            )


def _client_module(server: Server, tool: Tool, root: Path) -> types.ModuleType:
    """The module that `generate` would write, less the other tools."""
    spec = ServerSpec(server.alias, Contract(tools=(tool,)), _binding(server, root), server.learned)
    text = render_module([spec], "mapping", depth=0)[0]
    module = sys.modules["_holon_call"] = types.ModuleType("_holon_call")
    module.__file__ = str(root / "call.py")
    exec(compile(text, "holon call", "exec", dont_inherit=True), vars(module))
    return module


def _binding(server: Server, root: Path) -> JsonObject:
    """The server's own, with the user's sign-in if there is one for where the call goes."""
    binding = server.binding or {}
    if variable := reach.url_variable(server.alias):
        endpoint = Endpoint(os.environ[variable])
    elif "endpoint" in binding:
        endpoint = Endpoint(binding["endpoint"], binding.get("headers", {}))
    elif found := endpoint_of(server.source, root):
        endpoint = found
    elif "command" in binding or isinstance(server.source, ConfigEntry):
        return binding
    else:
        kind = "source code" if isinstance(server.source, PythonSource) else "contract file"
        raise InputError(
            f"{server.name}: its {kind} doesn't say where it runs; set "
            f"{variable_prefix(server.alias)}_MCP_URL, or name it with -s URL or -s 'stdio:COMMAND'"
        )
    return binding if login.with_sign_in(endpoint) == endpoint else {"auth": "oauth"} | binding


def _learn(lesson: learn.Lesson, result: ToolSuccess[Any], *, prints: bool) -> None:
    try:
        [data], summary = lesson.learn([("the result", result)])
    except InputError as error:
        if prints:
            print_result(result)
        raise InputError(f"the tool ran, but nothing was learned: {error}") from error
    if prints:
        print_data(data)
    console.note(summary)


def _was_refused(error: Exception) -> bool:
    if isinstance(error, MCPError):
        return isinstance(error, _NOT_RUN) or error.code in (INVALID_PARAMS, METHOD_NOT_FOUND)
    return not isinstance(error, Unanswered)


def _worded(error: Exception, server: Server, *, is_named: bool = False) -> str:
    """The runtime's message, with the server called what the user knows it as."""
    message = str(error)
    if is_named:
        message = reach.with_login_by_url(error, server.alias, server.source)
    if message.startswith((f"{server.alias}.", f"{server.alias}:")):
        return server.name + message.removeprefix(server.alias)
    return f"{server.name}: {message}"
