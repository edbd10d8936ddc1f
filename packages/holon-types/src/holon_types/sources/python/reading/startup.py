"""Following a server from its entry point to the moment when it would serve."""

from __future__ import annotations

import ast
import dataclasses
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from holon_types.contract import Contract
from holon_types.sources.python.finding.entries import Entry

from . import unread
from .evaluator import calls, command_lines, iterators
from .evaluator.machine import Machine
from .evaluator.values import (
    Class,
    Function,
    Gap,
    Module,
    Place,
    Value,
    likeliest,
    options_of,
)
from .servers.frameworks import Frameworks
from .servers.report import Report, lines
from .servers.state import Served

_SERVING_WORD = re.compile("run|serve|start|main|mcp|stdio|http")
_FEW = 6
_SERVER_CLASSES = {"FastMCP", "MCPServer", "Server"}


@dataclass(frozen=True)
class Finding:
    """A server, and how it comes to be."""

    contract: Contract
    place: Place
    entry: Entry
    files: frozenset[Path]


class Startup:
    def __init__(self, entry: Entry, machine: Machine) -> None:
        self._entry = entry
        self._machine = machine
        self._frameworks = Frameworks(self._machine)
        self._machine.frameworks = self._frameworks
        self._servers = self._frameworks.servers
        self.importer = self._machine.importer

    def follow(self, settled: Collection[Place]) -> list[Finding]:
        """The servers that the entry leads to, less parts of others and those made at `settled`."""
        module = self.importer.load(self._entry.file)
        self._run_as_program(module)
        if not self._served():
            self._try_factories(module)
        new = (c for c in self._candidates(module) if c.server.place not in settled)
        reports = [self._report(server) for server in new]
        shared = self._shared_gaps()
        files = frozenset(self.importer.modules)
        findings = []
        for report in reports:
            contract = dataclasses.replace(report.contract, gaps=lines([*report.gaps, *shared]))
            findings.append(Finding(contract, report.server.place, self._entry, files))
        return findings

    def _run_as_program(self, module: Module) -> None:
        if self._entry.function:
            target: Value = module
            for name in self._entry.function.split("."):
                target = self._machine.attribute(target, name)
            self._start(target, as_stranger=False)
            return
        for node in module.tree.body if module.tree else ():
            if isinstance(node, ast.If) and _is_main_guard(node.test):
                with self.importer.top_level(Place(module.label, node.lineno)):
                    self._machine.execute(node.body, module.scope)
        main = module.attributes.get("main")
        if not self._served() and isinstance(main, Function) and self._is_unused(main):
            self._start(main)

    def _try_factories(self, entry: Module) -> None:
        """Call what a command-line library or a user would: commands, then server factories."""
        for command in self._commands():
            if not self._served():
                self._start(command)
        for module in [entry, *self.importer.modules.values()]:
            if self._served() or any(map(_is_used, self._servers)):
                return
            for value in list(module.attributes.values()):
                if self._is_factory(value, module):
                    self._start(value)

    def _commands(self) -> list[Function]:
        """The commands not yet called; of a large command line, only those named for serving."""
        defined = self._machine.defined.values()
        named = (likeliest(f.scope.names.get(getattr(f.node, "name", ""))) for f in defined)
        functions = (f for f in named if isinstance(f, Function) and self._is_unused(f))
        commands = list(filter(command_lines.is_command, functions))
        likely = [f for f in commands if _SERVING_WORD.search(getattr(f.node, "name", ""))]
        return list(dict.fromkeys([*likely, *(commands if len(commands) <= _FEW else ())]))

    def _is_factory(self, value: Value, module: Module) -> bool:
        if isinstance(value, Function):
            functions = [value]
        elif isinstance(value, Class):
            if any(server.cls is value for server in self._servers):
                return False
            if self._frameworks.is_server_class(value):
                return value.scope.module is module and not value.subclasses
            functions = [f for f in value.attributes.values() if isinstance(f, Function)]
        else:
            return False
        return all(map(self._is_unused, functions)) and any(
            self._makes_server(function, set()) for function in functions
        )

    def _makes_server(self, function: Function, seen: set[Function]) -> bool:
        seen.add(function)
        for node in ast.walk(function.node):
            if not isinstance(node, ast.Call):
                continue
            callee = node.func.value if isinstance(node.func, ast.Subscript) else node.func
            name = callee.attr if isinstance(callee, ast.Attribute) else getattr(callee, "id", "")
            value = function.scope.module.attributes.get(name)
            if name in _SERVER_CLASSES or self._frameworks.is_server_class(value):
                return True
            if (
                isinstance(value, Function)
                and value not in seen
                and self._makes_server(value, seen)
            ):
                return True
        return False

    def _is_unused(self, function: Function) -> bool:
        return function.node not in self._machine.called

    def _start(self, callee: Value, *, as_stranger: bool = True) -> None:
        function = likeliest(callee)
        place = function.place if isinstance(function, Function | Class) else self._machine.place
        machine = self._machine
        with self.importer.top_level(place):
            iterators.awaited(calls.start(machine, callee) if as_stranger else machine.call(callee))

    def _served(self) -> list[Served]:
        return [each for each in self._servers if each.server.runs]

    def _candidates(self, entry: Module) -> list[Served]:
        parts = [s for each in self._servers for s in each.server.family[1:]]
        wholes = [each for each in self._servers if each.server not in parts]
        held = [v for value in entry.attributes.values() for _, v in options_of(value)]
        named = [each for each in wholes if any(each is value for value in held)]
        return self._served() or named or wholes

    def _report(self, instance: Served) -> Report:
        for server in instance.server.family:
            server.blocks.clear()
            lifespan = server.settings.get("lifespan")
            if lifespan is not None:
                owner = next((each for each in self._servers if each.server is server), instance)
                with self.importer.top_level(server.place):
                    if isinstance(likeliest(getattr(lifespan, "function", lifespan)), Function):
                        iterators.abandon(self._machine, self._machine.call(lifespan, owner))
        return Report(self._machine, instance)

    def _shared_gaps(self) -> list[Gap]:
        unreadable = [
            Gap(Place(error.file, error.line), f"{error.reason}; what the file defines is missing")
            for error in self.importer.unreadable
        ]
        return [*self._machine.gaps, *unreadable, *unread.registrations(self._machine)]


def _is_used(instance: Served) -> bool:
    server = instance.server
    return any((server.handlers, server.mounts, server.gaps, *server.registered.values()))


def _is_main_guard(test: ast.expr) -> bool:
    names = {node.id for node in ast.walk(test) if isinstance(node, ast.Name)}
    texts = {node.value for node in ast.walk(test) if isinstance(node, ast.Constant)}
    is_negated = any(isinstance(node, ast.NotEq | ast.NotIn) for node in ast.walk(test))
    return "__name__" in names and "__main__" in texts and not is_negated
