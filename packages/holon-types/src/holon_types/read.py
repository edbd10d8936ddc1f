"""`holon read` and `holon prompt`: a server's resources and prompts."""

from __future__ import annotations

import base64
import sys
from collections.abc import Sequence

import click
from mcp.types import GetPromptResult, ReadResourceResult, TextResourceContents

from holon.tooling import hint
from holon_types import console
from holon_types.call.arguments import read_arguments
from holon_types.call.client import requesting
from holon_types.call.results import print_whole, texts_of
from holon_types.contract import Contract, Tool
from holon_types.errors import Failed, InputError
from holon_types.lookup import find_prompt, find_server, servers_to_call
from holon_types.selection import Selection


def read(selection: Selection, alias: str | None, uri: str, *, as_json: bool) -> None:
    """Print a resource's text. Its bytes go only to a pipe or a file."""
    servers = servers_to_call(selection, alias)
    names = [server.name for server in servers]
    if alias is None and (len(servers) > 1 or uri in names):
        raise InputError(f"write holon read ALIAS URI, where ALIAS is one of {', '.join(names)}")
    server = servers[0] if alias is None else find_server(alias, servers)
    if server is None:
        raise InputError(f"there is no dependency {alias!r}{hint(str(alias), names)}")
    with requesting(selection, server, Contract(), f"{server.name} {uri}") as (app, options):
        result: ReadResourceResult = app.read_resource(uri, options)
    if as_json:
        print_whole(result)
        return
    for part in result.contents:
        if isinstance(part, TextResourceContents):
            console.output(part.text)
        elif sys.stdout.isatty():
            console.note(f"{part.uri} is {part.mime_type or 'binary'}; send it to a file with >")
        else:
            click.echo(_decoded(part.blob, uri), nl=False)


def prompt(selection: Selection, name: str, pairs: Sequence[str], *, as_json: bool) -> None:
    """Print a prompt's messages, each after its role unless there is only the user's."""
    server, found = find_prompt(name, servers_to_call(selection, name))
    label = f"{server.name}.{found.name}"
    schema = {"properties": {argument.name: {"type": "string"} for argument in found.arguments}}
    arguments = read_arguments(label, Tool(found.name, schema), pairs)
    with requesting(selection, server, Contract(prompts=(found,)), label) as (app, options):
        result: GetPromptResult = app.get_prompt(found.name, options, **arguments)
    if as_json:
        print_whole(result)
        return
    has_roles = any(message.role != "user" for message in result.messages)
    paragraphs = [
        f"{message.role}: {text}" if has_roles else text
        for message in result.messages
        for text in texts_of([message.content])
    ]
    console.output("\n\n".join(paragraphs))


def _decoded(blob: str, uri: str) -> bytes:
    try:
        return base64.b64decode("".join(blob.split()), validate=True)
    except ValueError as error:
        raise Failed(f"{uri}: the server's blob is not base64; --json prints it") from error
