"""The safety net: registrations that stand in the source but that the evaluation never made."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from .evaluator.expressions import source_text
from .evaluator.machine import Machine
from .evaluator.values import Function, Gap, Place

_CALLS = {"tool", "add_tool"}
_DECORATORS = {"tool", "list_tools", "prompt", "resource"}


def registrations(machine: Machine) -> Iterator[Gap]:
    trees = {
        module.label: module.tree for module in machine.importer.modules.values() if module.tree
    }
    mentioned: set[str] = set()
    sites: dict[ast.AST, Place] = {}
    for label, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Name | ast.Attribute):
                mentioned.add(node.id if isinstance(node, ast.Name) else node.attr)
            elif isinstance(node, ast.Call | ast.FunctionDef | ast.AsyncFunctionDef):
                sites |= {site: Place(label, site.lineno) for site in _sites_at(node)}

    for site, place in sites.items():
        if site in machine.blind_spots and isinstance(site, ast.Attribute):
            receiver = source_text(site.value)
            yield Gap(
                place,
                f"{receiver} is no server that could be traced; this {_noun(site)} is missing",
            )

    holders = {place.file for place in sites.values()}
    for node, function in machine.defined.items():
        if node in machine.called or function.place.file not in holders:
            continue
        name = getattr(node, "name", "")
        if name not in mentioned and not getattr(node, "decorator_list", None):
            continue
        inside = (part for statement in _body(function) for part in ast.walk(statement))
        if any(part in sites for part in inside) and not _only_forwards(function):
            text = f"{name} registers something but was not seen to be called; that is missing"
            yield Gap(function.place, text)


def _sites_at(node: ast.Call | ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[ast.Attribute]:
    if isinstance(node, ast.Call):
        if isinstance(node.func, ast.Attribute) and node.func.attr in _CALLS:
            yield node.func
        return
    for decorator in node.decorator_list:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        if isinstance(callee, ast.Attribute) and callee.attr in _DECORATORS:
            yield callee


def _noun(site: ast.Attribute) -> str:
    return site.attr.removeprefix("add_").replace("list_tools", "list of tools")


def _body(function: Function) -> list[ast.AST]:
    body = function.node.body
    return [*body] if isinstance(body, list) else [body]


def _only_forwards(function: Function) -> bool:
    """An override such as `add_tool` registers nothing of its own."""
    return getattr(function.node, "name", "") in _CALLS
