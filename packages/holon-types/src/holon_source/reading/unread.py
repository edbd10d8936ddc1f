"""The safety net: registrations that stand in the source but that the evaluation never made."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from .evaluator.expressions import source_text
from .evaluator.machine import Machine
from .evaluator.objects import Function, Module
from .evaluator.values import Gap

_CALLS = ("tool", "add_tool")
_DECORATORS = ("tool", "list_tools", "prompt", "resource")
_MAY_REGISTER = re.compile(rf"\.\s*({'|'.join(_CALLS + _DECORATORS)})\b".encode())


def registrations(machine: Machine) -> Iterator[Gap]:
    sources = {m: m.path.read_bytes() for m in machine.importer.modules.values() if m.tree}
    suspects = [module for module, source in sources.items() if _MAY_REGISTER.search(source)]
    sites = {site: m.scope.place(site) for m in suspects for site in _sites(m)}

    for site, place in sites.items():
        if site in machine.blind_spots:
            noun = site.attr.removeprefix("add_").replace("list_tools", "list of tools")
            text = f"{source_text(site.value)} is no server that could be traced"
            yield Gap(place, f"{text}; this {noun} is missing")

    for node, function in machine.defined.items():
        name = function.name
        # An override such as `add_tool` only passes on what it is given.
        if node in machine.called or function.scope.module not in suspects or name in _CALLS:
            continue
        start, end = _span(function.node)
        holds_site = any(
            p.file == function.place.file and start < _span(s)[0] < end for s, p in sites.items()
        )
        if holds_site and _is_used(function, sources):
            text = f"{name} registers something but was not seen to be called; that is missing"
            yield Gap(function.place, text)


def _span(node: ast.expr | ast.stmt) -> tuple[tuple[int, int], tuple[int, int]]:
    return (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)


def _sites(module: Module) -> Iterator[ast.Attribute]:
    for node in ast.walk(module.tree) if module.tree else ():
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if node.func.attr in _CALLS:
                yield node.func
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            for decorator in node.decorator_list:
                callee = decorator.func if isinstance(decorator, ast.Call) else decorator
                if isinstance(callee, ast.Attribute) and callee.attr in _DECORATORS:
                    yield callee


def _is_used(function: Function, sources: dict[Module, bytes]) -> bool:
    """Whether anything could call it. Dead code is no gap."""
    node = function.node
    if isinstance(node, ast.Lambda) or node.decorator_list or node.name.startswith("__"):
        return True
    return any(
        getattr(part, "id", None) == node.name or getattr(part, "attr", None) == node.name
        for module, source in sources.items()
        if module.tree and node.name.encode() in source
        for part in ast.walk(module.tree)
    )
