"""`holon list`: a server's tools as Python signatures, with its prompts and resources."""

from __future__ import annotations

import inspect
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from holon_types import console
from holon_types.codegen import ServerSpec
from holon_types.codegen.api import Method, describe
from holon_types.codegen.definitions import render_definitions
from holon_types.codegen.model import ANY, Generic, Named, Record
from holon_types.codegen.protocols import tool_doc
from holon_types.codegen.spelling import MODULE_OF, Speller
from holon_types.codegen.table import Table
from holon_types.codegen.text import INDENT, WIDTH, bracketed, identifiers, string
from holon_types.contract import JsonObject, Prompt, Tool
from holon_types.files import json_text
from holon_types.lookup import Server, find_server, find_servers, find_tool
from holon_types.selection import Selection


def show(selection: Selection, name: str | None, *, as_json: bool) -> bool:
    """Print every server, or the server or tool of this name. False if one gave no contract."""
    servers, failures = find_servers(selection, name)
    if len(failures) == 1 and not servers:
        raise failures[0]
    tool = None
    if name and servers:
        server = find_server(name, servers)
        if server is None:
            server, tool = find_tool(name, servers)
        servers = [server]
    pages = [_Page(server, tool) for server in servers]
    if as_json:
        console.output(json_text({"version": 1, "servers": [page.to_json() for page in pages]}))
    elif pages:
        texts = ("\n".join(map(console.one_line, page.lines())) for page in pages)
        console.output("\n\n\n".join(texts))
    for server in servers:
        for gap in server.contract.gaps:
            console.warn(f"{server.name}: the contract is partial: {gap}")
    for failure in failures:
        console.error(str(failure))
    return not failures


class _Page:
    """One server in outline, or one tool with its types as a generated module names them."""

    def __init__(self, server: Server, tool: Tool | None) -> None:
        spec = ServerSpec(server.name, server.contract, None, server.learned)
        api = describe([spec], in_outline=tool is None)
        [client] = api.clients
        taken = {*MODULE_OF, *(method.name for method in client.methods)}
        self._table = Table.of(api.definitions, _roots(client.methods), taken)
        self._speller = Speller(self._table, taken)
        self._app = client.attribute
        self._methods = [method for method in client.methods if tool in (None, method.tool)]
        self._server = server
        self._is_one_tool = tool is not None

    def to_json(self) -> JsonObject:
        contract = self._server.contract
        body: JsonObject = contract.to_json()["contract"]
        body["tools"] = list(map(self._tool_json, self._methods))
        identity = {"alias": self._server.name, "name": contract.name, "version": contract.version}
        if self._is_one_tool:
            return identity | {"tools": body["tools"]}
        return identity | {"prompts": [], "resources": [], "resourceTemplates": []} | body

    def lines(self) -> Iterator[str]:
        return self._one_tool(self._methods[0]) if self._is_one_tool else self._overview()

    def _overview(self) -> Iterator[str]:
        contract = self._server.contract
        identity = " ".join(filter(None, [contract.name, contract.version]))
        counted = console.count(len(self._methods), "tool")
        yield f"{self._server.name}: {identity and f'{identity}, '}{counted}"
        for method in self._methods:
            yield from ("", *self._signature(method), *_summary(method.tool.description))
        if contract.prompts:
            yield from ("", "Prompts:")
        for prompt in contract.prompts:
            yield from ("", *_prompt_signature(self._app, prompt), *_summary(prompt.description))
        if resources := (*contract.resources, *contract.resource_templates):
            yield from ("", "Resources:")
        for resource in resources:
            yield from ("", f"{self._app}.read_resource({string(resource.uri)})")
            yield from _summary(resource.description or resource.name)

    def _one_tool(self, method: Method) -> Iterator[str]:
        yield from self._signature(method)
        tool = replace(method.tool, description=inspect.cleandoc(method.tool.description))
        yield from _indented(tool_doc(replace(method, tool=tool), "keywords", self._table))
        # The signature has spelled out the arguments' own type.
        used = Table.of(self._table.definitions, _roots([method]), set()).order
        names = self._table.names
        order = tuple(index for index in used if names[index] != names[method.input.index])
        table = replace(self._table, order=order)
        for block in render_definitions(replace(self._speller, table=table)):
            yield from ("", *block)

    def _signature(self, method: Method) -> list[str]:
        return bracketed(f"{self._app}.{method.name}(", *self._parts(method), 0)

    def _parts(self, method: Method) -> tuple[list[str], str]:
        """The parameters, the required ones first, and what follows them."""
        spell, body = self._speller.type, self._table.body(method.input)
        fields = body.fields if isinstance(body, Record) else ()
        parameters = [
            f"{method.keywords[field.key]}: {spell(field.type)}"
            + ("" if field.required else f" = {_default(method, field.key)}")
            for field in sorted(fields, key=lambda field: not field.required)
        ]
        if isinstance(body, Record):
            extras = body.extras
        else:
            extras = body.arguments[-1] if isinstance(body, Generic) else ANY
        parameters += [f"**arguments: {spell(extras)}"] if extras else []
        return parameters, f") -> {spell(method.output) if method.output else 'ToolSuccess'}"

    def _tool_json(self, method: Method) -> JsonObject:
        parameters, closing = self._parts(method)
        signature = f"{method.name}({', '.join(parameters)}{closing}"
        learned = {"learnedSchema": method.learned.schema} if method.learned else {}
        return method.tool.to_json() | {"method": method.name, "signature": signature} | learned


def _roots(methods: Sequence[Method]) -> list[Named]:
    return [root for method in methods for root in (method.input, method.output) if root]


def _default(method: Method, key: str) -> str:
    match method.input_schema:
        case {"properties": dict(properties)} if isinstance(schema := properties.get(key), dict):
            default = schema.get("default", ...)
            text = string(default) if isinstance(default, str) else repr(default)
            return text if default is not ... and len(text) < WIDTH // 2 else "..."
    return "..."


def _prompt_signature(app: str, prompt: Prompt) -> list[str]:
    names = identifiers(argument.name for argument in prompt.arguments)
    parameters = [
        f"{names[argument.name]}: str" + ("" if argument.required else " = ...")
        for argument in sorted(prompt.arguments, key=lambda argument: not argument.required)
    ]
    return bracketed(f"{app}.get_prompt(", [string(prompt.name), *parameters], ")", 0)


def _summary(description: str) -> list[str]:
    """The first paragraph."""
    return _indented(inspect.cleandoc(description.replace("\r\n", "\n")).split("\n\n")[0])


def _indented(text: str) -> list[str]:
    """Long lines are wrapped for a terminal, and left whole for a pipe."""
    lines = [(INDENT + line).rstrip() for line in text.expandtabs().strip().splitlines()]
    if not sys.stdout.isatty():
        return lines
    width = min(shutil.get_terminal_size().columns, WIDTH)
    return [
        part
        for line in lines
        for part in textwrap.wrap(line, width, subsequent_indent=line.removesuffix(line.lstrip()))
        or [""]
    ]
