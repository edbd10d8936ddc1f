"""The data that the runtime reads: names, schemas, docstrings and declared bindings."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from holon_types.codegen.api import Client, Method
from holon_types.codegen.protocols import CallStyle, tool_doc
from holon_types.codegen.table import Table
from holon_types.codegen.text import INDENT, bracketed, identifiers, string
from holon_types.model.contract import Prompt


def render_catalog(
    clients: Sequence[Client], style: CallStyle, table: Table, root: str
) -> list[str]:
    """`root` is the source of an expression for the project's folder."""
    return [
        "_CATALOG = generated.Catalog(",
        f"{INDENT}format=1,",
        f'{INDENT}call_style="{style}",',
        f"{INDENT}root={root},",
        f"{INDENT}apps=[",
        *(line for client in clients for line in _app(client, style, table)),
        f"{INDENT}],",
        ")",
    ]


def _app(client: Client, style: CallStyle, table: Table) -> list[str]:
    app, indent = client.app, INDENT * 3
    lines = [f"{indent}{string(app.alias)},", f"{indent}{string(client.attribute)},"]
    if app.binding:
        lines.append(f"{indent}declared={_data(app.binding)},")
    if app.contract and app.contract.instructions:
        lines.append(f"{indent}instructions={string(app.contract.instructions)},")
    if app.contract:
        tools = (_tool(method, tool_doc(method, style, table)) for method in client.methods)
        lines += [f"{indent}tools=[", *(line for tool in tools for line in tool), f"{indent}],"]
    if app.contract and app.contract.prompts:
        prompts = sorted(app.contract.prompts, key=lambda prompt: prompt.name)
        lines += [f"{indent}prompts=[", *(x for p in prompts for x in _prompt(p)), f"{indent}],"]
    return [f"{INDENT * 2}generated.AppSpec(", *lines, f"{INDENT * 2}),"]


def _tool(method: Method, doc: str) -> list[str]:
    hints = method.tool.annotations
    positional = [string(method.tool.name), string(method.name), _schema(method.input_schema)]
    if method.output_schema is not None:
        positional.append(_schema(method.output_schema))
    keywords = _keywords(
        renamed={name: wire for wire, name in method.keywords.items() if name != wire},
        learned=method.learned and method.learned.path,
        wrapper=method.learned and method.learned.wrapper,
        read_only=hints.get("readOnlyHint") is True,
        idempotent=hints.get("idempotentHint") is True,
        annotations=dict(hints),
        doc=doc,
    )
    if method.tool.description != doc:
        keywords.append(f"description={string(method.tool.description)}")
    return bracketed("generated.ToolSpec(", positional + keywords, "),", 4)


def _prompt(prompt: Prompt) -> list[str]:
    names = identifiers(argument.name for argument in prompt.arguments)
    keywords = _keywords(
        required=[argument.name for argument in prompt.arguments if argument.required],
        optional=[argument.name for argument in prompt.arguments if not argument.required],
        renamed={name: wire for wire, name in names.items() if name != wire},
    )
    return bracketed("generated.PromptSpec(", [string(prompt.name), *keywords], "),", 4)


def _keywords(**values: object) -> list[str]:
    return [f"{name}={_data(value)}" for name, value in values.items() if value]


def _schema(schema: Any) -> str:
    """As text, so that importing the module parses none of it."""
    if schema is None:
        return "None"
    return string(json.dumps(schema, separators=(",", ":"), sort_keys=True))


def _data(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_data(key)}: {_data(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_data, value)) + "]"
    return string(value) if isinstance(value, str) else repr(value)
