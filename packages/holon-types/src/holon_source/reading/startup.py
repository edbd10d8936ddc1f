"""Following a server from its entry point to the moment when it would serve."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from holon_source.finding.entries import Entry
from holon_source.listing import Listing

from . import unread
from .evaluator import command_lines, iterators
from .evaluator.machine import Machine
from .evaluator.objects import Class, Function, Module
from .evaluator.unknowns import Unknown, likeliest, options_of
from .evaluator.values import SPREAD, Place, Value
from .servers.frameworks import Frameworks
from .servers.report import Report
from .servers.state import Served

_SERVING_WORD = re.compile("run|serve|start|main|mcp|stdio|http")
_FEW = 6
_SERVER_CLASSES = {"FastMCP", "MCPServer", "Server"}


@dataclass(frozen=True)
class Finding:
    """A server, and how it comes to be."""

    listing: Listing
    place: Place
    entry: Entry
    files: frozenset[Path]


class Startup:
    def __init__(self, entry: Entry, machine: Machine) -> None:
        self._entry, self._machine, self.importer = entry, machine, machine.importer
        self._frameworks = machine.frameworks = Frameworks(machine)
        self._servers = self._frameworks.servers

    def follow(self, settled: Collection[Place]) -> list[Finding]:
        """The servers that the entry leads to, less parts of others and those made at `settled`."""
        module = self.importer.load(self._entry.file)
        self._run_as_program(module)
        if not self._served():
            self._try_factories(module)
        new = (c for c in self._candidates(module) if c.server.place not in settled)
        reports = [self._report(server) for server in new]
        shared = [*self._machine.gaps, *unread.registrations(self._machine)]
        files = frozenset(self.importer.modules)
        return [Finding(r.listing(shared), r.server.place, self._entry, files) for r in reports]

    def _run_as_program(self, module: Module) -> None:
        if self._entry.function:
            names = self._entry.function.split(".")
            self._start(reduce(self._machine.attribute, names, module), as_stranger=False)
            return
        for node in module.tree.body if module.tree else ():
            if isinstance(node, ast.If) and _is_main_guard(node.test):
                with self.importer.top_level(module.scope.place(node)):
                    self._machine.within(module.scope).execute(node.body)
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
        named = (likeliest(f.scope.names.get(f.name)) for f in defined)
        functions = (f for f in named if isinstance(f, Function) and self._is_unused(f))
        commands = list(filter(command_lines.is_command, functions))
        likely = [f for f in commands if _SERVING_WORD.search(f.name)]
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
            if type(value) is Function and value not in seen and self._makes_server(value, seen):
                return True
        return False

    def _is_unused(self, function: Function) -> bool:
        return function.node not in self._machine.called

    def _start(self, callee: Value, *, as_stranger: bool = True) -> None:
        """Call an entry point or a factory. A stranger may override any of its defaults."""
        keywords = {SPREAD: Unknown("an argument")} if as_stranger else {}
        with self.importer.top_level(getattr(likeliest(callee), "place", self._machine.place)):
            iterators.awaited(self._machine.call(callee, keywords=keywords))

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


def _is_used(instance: Served) -> bool:
    server = instance.server
    return any((server.handlers, server.mounts, server.gaps, *server.registered.values()))


def _is_main_guard(test: ast.expr) -> bool:
    names = {node.id for node in ast.walk(test) if isinstance(node, ast.Name)}
    texts = {node.value for node in ast.walk(test) if isinstance(node, ast.Constant)}
    is_negated = any(isinstance(node, ast.NotEq | ast.NotIn) for node in ast.walk(test))
    return "__name__" in names and "__main__" in texts and not is_negated
