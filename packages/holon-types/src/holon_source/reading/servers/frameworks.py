"""What the evaluator should make of names from mcp, fastmcp and pydantic."""

from __future__ import annotations

import re
import sys
from functools import lru_cache, partial

from pydantic.alias_generators import to_snake

from ..evaluator import containers, instances
from ..evaluator.data import compute
from ..evaluator.definitions import new_class
from ..evaluator.machine import Machine
from ..evaluator.objects import Bound, Class, External, Function, Instance, Native, Record, name_of
from ..evaluator.unknowns import Unknown, likeliest, origin_of
from ..evaluator.values import MISSING, Arguments, Gap, Names, Value, apply
from ..schemas import catalog
from ..schemas.building import Site
from ..schemas.dialects import Dialect, FastMcp, Sdk
from ..schemas.generation import type_schema
from ..schemas.rebuilder import Rebuilder
from . import components
from .methods import OPTIONS, ServerObject
from .state import Kind, Served, Server

LOW_LEVEL = "mcp.Server"
_SERVERS = ("mcp.MCPServer", "mcp.FastMCP", "fastmcp.FastMCP", "mcp.Apps", LOW_LEVEL)
_GENERATED = re.compile(r"fastmcp\.(FastMCP\.(from_openapi|from_fastapi|as_proxy)|create_proxy)")
_FROM_FUNCTION = re.compile(r"(mcp|fastmcp)\.(?:Function)?(Tool|Prompt|Resource)\w*\.from_function")
_DECORATORS = {"fastmcp.tool", "fastmcp.prompt", "fastmcp.resource"}
_ONLY_USES = re.compile(
    r"(builtins|fastapi|logging|loguru|starlette|structlog|typing|uvicorn|weakref|atexit|asyncio"
    r"|threading|signal|contextvars|pydantic|dataclasses|types|typer)\b|(fast)?mcp\.(?!.*(register|apply_extensions))"
)
_CHANGES = re.compile(r"bisect\.insort|heapq\.heap|operator\.(set|del|i)|random\.shuffle")
_INNARDS = re.compile(
    r"\.(model_fields|__pydantic)|^(fast)?mcp\.(?!.*(call_tool|convert_result|arg_model$|\.(fn|run)$))"
    r".*(?i:tool|provider|transform|metadata|schema|component)"
)
_SYNONYMS = {"parameters": "input_schema", "key": "name"}
_TOOL_FIELDS = ("title", "description", "output_schema", "annotations", "meta", "icons")
_LATEST = (999,)
_snake = lru_cache(1024)(to_snake)


class Frameworks:
    def __init__(self, machine: Machine) -> None:
        self.servers: list[Served] = []
        self._machine = machine

    @staticmethod
    def is_server_class(value: Value) -> bool:
        return value.inherits(*_SERVERS) if isinstance(value, Class) else name_of(value) in _SERVERS

    def allocate(self, cls: Class) -> Instance:
        base = next((name_of(a) for a in cls.ancestry if name_of(a) in _SERVERS), None)
        if base is None:
            return Instance(cls)
        branches = self._machine.branches
        server = Server(self._dialect(base), self._machine.place, tuple(branches.active))
        server.registered = {kind: branches.born({}) for kind in Kind}
        branches.born(server.handlers)
        branches.born(server.middleware)
        instance = Served(cls, server=server)
        if base != "mcp.Apps":
            self.servers.append(instance)
        return instance

    def call(self, callee: External, args: Arguments, keywords: Names) -> Value:
        name, machine = callee.name, self._machine
        if name in _SERVERS:
            return instances.create(machine, self._class(callee), *args, **keywords)
        if _GENERATED.fullmatch(name):
            instance = self.call(External("fastmcp.FastMCP"), (keywords.get("name"),), {})
            text = f"{name.rpartition('.')[2]} makes tools at run time, and they are missing"
            instance.server.gaps.append(Gap(machine.place, text))
            return instance
        if match := _FROM_FUNCTION.fullmatch(name):
            kind = Kind[match[2].upper()]
            order = ("fn", "uri", "name") if kind is Kind.RESOURCE else ("fn", "name")
            options = dict(zip(order, args, strict=False)) | keywords
            options.setdefault("uri", options.get("uri_template"))
            dialect = self._dialect("fastmcp.FastMCP" if match[1] == "fastmcp" else callee.path)
            return components.from_function(machine, kind, dialect, options.get("fn"), options)
        if name in _DECORATORS:
            return _leave_options(name, *args, **keywords)
        if name in catalog.ALIAS_GENERATORS:
            return compute(catalog.ALIAS_GENERATORS[name], *args)
        if name == "pydantic.create_model":
            return apply(self._create_model, args, keywords)
        if name == "holon.auth.require_scopes":
            return Native(lambda function: function)
        if name == "holon.auth.protect":
            return None  # It is handed the server, but registers nothing on it.
        if name.startswith("holon.view.") and name.endswith(".app_view"):
            return self._view(dict(zip(("uri", "name"), args, strict=False)) | keywords)
        if (name in catalog.TYPES and name.startswith("mcp.")) or name == "fastmcp.FunctionTool":
            record = Record(name.removeprefix("fast").replace("Function", ""), machine.place)
            record.attributes = {self.field_name(record, k): v for k, v in keywords.items()}
            return record
        return MISSING

    def attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Record):
            return self._of_record(owner, name)
        if isinstance(owner, Served):
            server = ServerObject(self._machine, owner)
            if name == "__init__":
                return Native(server.initialize)
            if name in ("_mcp_server", "_lowlevel_server"):
                inner = self._class(External(LOW_LEVEL))
                return Served(inner, owner.server.settings, server=owner.server)
            return server.attribute(name, is_low_level=owner.cls.inherits(LOW_LEVEL))
        cls = owner if isinstance(owner, Class) else owner.cls
        if cls.inherits(*instances.MODELS) and name in ("model_json_schema", "schema"):
            return Native(partial(self._schema, cls))
        return MISSING

    def field_name(self, record: Record, name: str) -> str:
        """mcp 1.x, mcp 2.x and fastmcp each spell the same fields their own way."""
        if not record.name.startswith("mcp.") or str(name).startswith("_"):
            return name
        return _SYNONYMS.get(name) or _snake(name)

    def escape(self, callee: Value, argument: Value) -> None:
        """Note that something is handed to code that we can't see, which may change it."""
        machine = self._machine
        origin = name_of(callee) or origin_of(callee)
        owner = argument.receiver if isinstance(argument, Native) else argument
        if isinstance(owner, Served) and origin.endswith("SessionManager"):
            owner.server.runs.append(tuple(machine.branches.active))
        elif _ONLY_USES.match(origin):
            return
        elif isinstance(owner, Served):
            text = f"the server is handed to {origin}; whatever that registers is missing"
            owner.server.gaps.append(Gap(machine.place, text))
        elif name_of(argument) == Kind.TOOL.value and isinstance(argument, Record):
            text = f"a tool is handed to {origin}; whatever that changes is missing"
            argument.gaps.append(Gap(machine.place, text))
        elif isinstance(callee, External) and isinstance(argument, list | set | dict):
            if origin.partition(".")[0] in sys.stdlib_module_names and not _CHANGES.match(origin):
                return
            containers.extend(machine, argument, Unknown(f"{origin}(...)"))

    def tamper(self, target: str) -> None:
        """Note a change to something unknown, which matters if that decides what is listed."""
        if _INNARDS.search(target):
            self._machine.gap(f"{target} is not followed; whatever it adds or changes is missing")

    def _class(self, base: External) -> Class:
        return new_class(base.name, self._machine.scope, self._machine.place, [base])

    def _dialect(self, name: str) -> Dialect:
        releases = self._machine.project.releases
        if name.startswith("fastmcp."):
            return FastMcp(releases.get("fastmcp") or _LATEST)
        if "fastmcp" in name.lower():
            return Sdk(min(releases.get("mcp") or _LATEST, (1, 999)))
        return Sdk(_LATEST)

    def _of_record(self, record: Record, name: str) -> Value:
        machine = self._machine
        if record.name == "pydantic.TypeAdapter" and name == "json_schema":
            return Native(partial(self._schema, record.argument(0, "type")))
        if not record.name.startswith("mcp."):
            return MISSING

        def copy(**options: Value) -> Value:
            changes = options if name == "to_mcp_tool" else options.get("update") or {}
            given = containers.keywords_from(machine, changes).items()
            named = {self.field_name(record, key): value for key, value in given}
            return components.copy(machine, record, **named)

        if name in ("model_copy", "copy", "to_mcp_tool"):
            return Native(copy)
        is_optional = record.name == "mcp.ToolAnnotations" and name.lower().endswith("hint")
        return None if is_optional or self.field_name(record, name) in _TOOL_FIELDS else MISSING

    def _schema(self, kind: Value, /, **options: Value) -> Value:
        machine, rebuilder = self._machine, Rebuilder(self._machine)
        schema = type_schema(rebuilder, kind, Site(machine.place, origin_of(kind)), options)
        machine.budget.progress()
        machine.gaps += rebuilder.gaps
        return containers.copy(machine, schema, {})

    def _create_model(self, name: Value, /, **given: Value) -> Value:
        if not isinstance(name, str) or not all(map(str.isidentifier, given)):
            return Unknown("pydantic.create_model(...)")
        base = given.get("__base__") or External("pydantic.BaseModel")
        bases = list(base) if isinstance(base, tuple) else [base]
        cls = new_class(name, self._machine.scope, self._machine.place, bases)
        cls.attributes["__doc__"] = given.get("__doc__")
        cls.attributes["model_config"] = given.get("__config__") or {}
        for field, spec in given.items():
            if isinstance(spec, tuple) and len(spec) == 2 and not field.startswith("__"):
                cls.annotations[field], cls.attributes[field] = spec
            elif not field.startswith("__"):
                cls.annotations[field] = spec
        return cls

    def _view(self, attributes: Names) -> Record:
        """holon-view's `AppView`: a resource whose `tool` adds both to a server."""
        machine = self._machine
        view = Record(Kind.RESOURCE.value, machine.place, (), attributes)

        def tool(server: Value, **keywords: Value) -> Value:
            machine.call(machine.attribute(server, "add_resource"), view)
            return machine.call(machine.attribute(server, "tool"), keywords=keywords)

        view.attributes["tool"] = Native(tool)
        return view


def _leave_options(decorator: str, first: Value = None, /, **options: Value) -> Value:
    if isinstance(first := likeliest(first), Function | Bound):
        first.attributes[OPTIONS] = options
        return first
    named = {} if first is None else {"uri" if decorator == "fastmcp.resource" else "name": first}
    return Native(partial(_leave_options, decorator, **named | options))
