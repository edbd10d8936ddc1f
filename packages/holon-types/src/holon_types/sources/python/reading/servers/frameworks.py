"""What the evaluator should make of names from mcp, fastmcp and pydantic."""

from __future__ import annotations

import re
import sys
from functools import lru_cache, partial

from pydantic.alias_generators import to_snake

from ..evaluator import containers, definitions, instances
from ..evaluator.data import NotPlain, compute, plain
from ..evaluator.machine import Machine
from ..evaluator.values import (
    MISSING,
    Bound,
    Class,
    External,
    Function,
    Gap,
    Instance,
    Names,
    Native,
    Record,
    Unknown,
    Value,
    likeliest,
    name_of,
    origin_of,
)
from ..schemas import catalog, generation
from ..schemas.building import Site
from ..schemas.dialects import Dialect, FastMcp, Sdk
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

    def call(self, callee: External, args: list[Value], keywords: Names) -> Value:
        name, machine = callee.name, self._machine
        if name in _SERVERS:
            return instances.create(machine, self._class(callee), args, keywords)
        if _GENERATED.fullmatch(name):
            instance = self.call(External("fastmcp.FastMCP"), [keywords.get("name")], {})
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
            return self._leave_options(name, args, keywords)
        if name in catalog.ALIAS_GENERATORS:
            return compute(catalog.ALIAS_GENERATORS[name], args, keywords)
        if name == "pydantic.create_model":
            return self._create_model(args, keywords)
        if name == "holon.auth.require_scopes":
            return Native(lambda args, keywords: args[0] if args else MISSING)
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
            more: Value = containers.update if isinstance(argument, dict) else containers.extend
            more(machine, argument, Unknown(f"{origin}(...)"))

    def tamper(self, target: str) -> None:
        """Note a change to something unknown, which matters if that decides what is listed."""
        if _INNARDS.search(target):
            self._machine.gap(f"{target} is not followed; whatever it adds or changes is missing")

    def _class(self, base: External) -> Class:
        machine = self._machine
        return definitions.new_class(base.name, machine.scope, machine.place, [base])

    def _dialect(self, name: str) -> Dialect:
        project = self._machine.project
        if name.startswith("fastmcp."):
            return FastMcp(project.release_of("fastmcp") or _LATEST)
        if "fastmcp" in name.lower():
            return Sdk(min(project.release_of("mcp") or _LATEST, (1, 999)))
        return Sdk(_LATEST)

    def _of_record(self, record: Record, name: str) -> Value:
        machine = self._machine
        if record.name == "pydantic.TypeAdapter" and name == "json_schema":
            return Native(partial(self._schema, record.argument(0, "type")))
        if not record.name.startswith("mcp."):
            return MISSING

        def copy(args: list[Value], keywords: Names) -> Record:
            changes = keywords if name == "to_mcp_tool" else keywords.get("update") or {}
            given = containers.keywords_from(machine, changes).items()
            return components.copy(
                machine, record, {self.field_name(record, k): v for k, v in given}
            )

        if name in ("model_copy", "copy", "to_mcp_tool"):
            return Native(copy)
        is_optional = record.name == "mcp.ToolAnnotations" and name.lower().endswith("hint")
        return None if is_optional or self.field_name(record, name) in _TOOL_FIELDS else MISSING

    def _schema(self, kind: Value, args: list[Value], keywords: Names) -> Value:
        rebuilder = Rebuilder(self._machine)
        try:
            options = plain(keywords)
        except NotPlain as error:
            return Unknown(error.origin)
        site = Site(self._machine.place, origin_of(kind))
        schema = generation.type_schema(rebuilder, kind, site, options)
        schema = containers.copy(self._machine, schema, {})
        self._machine.budget.progress()
        self._machine.gaps += rebuilder.gaps
        return schema

    def _create_model(self, args: list[Value], keywords: Names) -> Value:
        machine = self._machine
        if not args or not isinstance(args[0], str) or not all(map(str.isidentifier, keywords)):
            return Unknown("pydantic.create_model(...)")
        base = keywords.get("__base__") or External("pydantic.BaseModel")
        bases = list(base) if isinstance(base, tuple) else [base]
        cls = definitions.new_class(args[0], machine.scope, machine.place, bases)
        cls.attributes["__doc__"] = keywords.get("__doc__")
        cls.attributes["model_config"] = keywords.get("__config__") or {}
        for name, spec in keywords.items():
            if isinstance(spec, tuple) and len(spec) == 2 and not name.startswith("__"):
                cls.annotations[name], cls.attributes[name] = spec
            elif not name.startswith("__"):
                cls.annotations[name] = spec
        return cls

    def _view(self, attributes: Names) -> Record:
        """holon-view's `AppView`: a resource whose `tool` adds both to a server."""
        machine = self._machine
        view = Record(Kind.RESOURCE.value, machine.place, (), attributes)

        def tool(args: list[Value], keywords: Names) -> Value:
            server = args[0] if args else keywords.pop("server", None)
            machine.call(machine.attribute(server, "add_resource"), view)
            return machine.call(machine.attribute(server, "tool"), keywords=keywords)

        view.attributes["tool"] = Native(tool)
        return view

    def _leave_options(self, name: str, args: list[Value], keywords: Names) -> Value:
        first = likeliest(args[0]) if args else None
        if isinstance(first, Function | Bound):
            first.attributes[OPTIONS] = keywords
            return first
        key = "uri" if name == "fastmcp.resource" else "name"
        options = keywords if first is None else {key: first, **keywords}
        return Native(lambda args, _: self._leave_options(name, args, options))
