"""The methods and attributes of a server object."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..evaluator import containers
from ..evaluator.machine import Machine
from ..evaluator.objects import Bound, Function, Instance, Member, Native, Record, name_of
from ..evaluator.unknowns import (
    Conditions,
    Unknown,
    likeliest,
    options_of,
    origin_of,
    scalar_of,
    split,
)
from ..evaluator.values import MISSING, Gap, Names, Value
from ..schemas.dialects import FastMcp
from . import components
from .listing import Listing
from .state import Kind, Mount, Served, Switch

OPTIONS = "__fastmcp__"
"""Where fastmcp's free-standing decorators leave their options on a function."""

_SERVING = {
    *("run", "run_async", "run_stdio_async", "run_sse_async", "run_streamable_http_async"),
    *("run_http_async", "http_app", "sse_app", "streamable_http_app"),
}
_PASS_THROUGH = {
    *("call_tool", "completion", "custom_route", "get_prompt", "progress_notification"),
    *("read_resource", "set_logging_level", "subscribe_resource", "unsubscribe_resource"),
}
_RESHAPING = {"add_provider", "add_tool_transformation", "add_transform", "wrap_transform"}
_OUTSIDERS = ("providers", "transforms", "tool_transformations", "include_tags", "exclude_tags")
_MANAGERS = {"_tool_manager": Kind.TOOL, "_prompt_manager": Kind.PROMPT}
_LISTS = {f"list_{kind.plural}": kind for kind in Kind}
_SDK_ORDER = ("name", "title", "description", "annotations", "icons", "meta", "structured_output")


class ServerObject:
    """A server as the source sees it."""

    def __init__(self, machine: Machine, instance: Served) -> None:
        self._machine, self._instance, self._server = machine, instance, instance.server

    def attribute(self, name: str, *, is_low_level: bool) -> Value:
        if name in _SERVING:
            return Native(partial(self._serve, name == "run" and not is_low_level))
        if name in ("name", "version", "instructions"):
            return self._server.settings.get(name)
        if name in ("request_handlers", "_request_handlers", "middleware"):
            return self._server.middleware if name == "middleware" else self._server.handlers
        if name in _PASS_THROUGH:
            return Native(lambda *_, **__: Native(lambda function: function))
        run = self._low_level(name) if is_low_level else self._high_level(name)
        return Native(run, self._instance) if run else self._inner_object(name)

    def initialize(self, /, name: Value = None, *_: Value, **options: Value) -> None:
        self._server.settings |= {"name": name, **options}
        actions: dict[str, Value] = {o: partial(self._reshape, o) for o in _OUTSIDERS}
        actions |= {"middleware": self._use, "extensions": self._extend}
        for kind in Kind:
            if (handler := options.get(f"on_list_{kind.plural}")) is not None:
                self._server.handlers[kind.request] = handler
            actions[kind.plural] = partial(self._add, kind)
        for option, action in actions.items():
            self._machine.for_each(options.get(option) or (), action)

    def _low_level(self, name: str) -> Callable[..., Value] | None:
        def handle(method: Value, *rest: Value, handler: Value = None, **_: Value) -> Value:
            handler = rest[-1] if rest else handler
            containers.store(self._machine, self._server.handlers, method, handler)
            return handler

        if name in _LISTS:
            return lambda: Native(partial(handle, _LISTS[name].request))
        return handle if name == "add_request_handler" else None

    def _high_level(self, name: str) -> Callable[..., Value] | None:
        if name in _LISTS:
            listing = Listing(self._machine, self._instance, _LISTS[name])
            return lambda *_, **__: listing.registered()
        if name in _RESHAPING:
            return partial(self._reshape, name)
        methods: dict[str, Callable[..., Value]] = {
            **{kind.noun: partial(self._decorator, kind) for kind in Kind},
            **{f"add_{kind.noun}": partial(self._add, kind) for kind in Kind},
            **{f"remove_{kind.noun}": partial(self._remove, kind) for kind in Kind},
            "get_tool": partial(self._get, Kind.TOOL),
            "add_html_resource": self._add_page,
            "add_middleware": self._use,
            "disable": partial(self._switch, False),
            "enable": partial(self._switch, True),
            "get_tools": self._server.registered[Kind.TOOL].copy,
            **dict.fromkeys(("import_server", "mount"), self._mount),
        }
        return methods.get(name)

    def _inner_object(self, name: str) -> Value:
        if name in ("local_provider", "_local_provider"):
            return self._instance
        if name == "_components":
            tools = self._server.registered[Kind.TOOL].items()
            copy = {f"tool:{key}@": tool for key, tool in tools if isinstance(key, str)}
            self._server.lent.append((Record("a copy", self._machine.place, (), copy), len(copy)))
            return copy
        if name not in _MANAGERS:
            return MISSING
        kind = _MANAGERS[name]
        noun, table = kind.noun, self._server.registered[kind]
        verbs: Names = {"get": self._get, "add": self._add, "remove": self._remove}
        held = {f"{v}_{noun}": Native(partial(f, kind), self._instance) for v, f in verbs.items()}
        lists = {f"_{noun}s": table, f"list_{noun}s": self._machine.attribute(table, "values")}
        return Record(f"mcp.{noun.title()}Manager", self._machine.place, (), held | lists)

    def _serve(self, blocks: bool, /, *_: Value, **__: Value) -> Value:
        self._server.runs.append(tuple(self._machine.branches.active))
        if blocks:
            self._server.blocks.append(self._server.runs[-1])
        return Unknown("a running server")

    def _decorator(self, kind: Kind, /, *args: Value, **options: Value) -> Value:
        def register(function: Value) -> Value:
            record, dialect = self._register(kind, function, options), self._server.dialect
            return record if self._is_fastmcp and dialect.release < (3,) else function

        args = args or (options.pop("name_or_fn", None),)
        first = likeliest(args[0])
        may_be_function = self._is_fastmcp and kind is not Kind.RESOURCE
        is_name = isinstance(first, Unknown) and (first.sketch or not may_be_function)
        if not is_name and not isinstance(first, str | Member | None):
            return register(args[0])
        order = ("uri", "name") if kind is Kind.RESOURCE else _SDK_ORDER
        options |= {k: v for k, v in zip(order, args, strict=False) if options.get(k) is None}
        return Native(register, self._instance)

    def _add(self, kind: Kind, /, *args: Value, **options: Value) -> Value:
        named = [options.pop(key) for key in ("fn", kind.noun) if key in options]
        value, *rest = [*named, *args] or [None]
        options = dict(zip(_SDK_ORDER, rest, strict=False)) | options
        for conditions, each in options_of(value):
            with self._machine.branches.under(conditions):
                if isinstance(each, Record):
                    self._store(Kind.TEMPLATE if each.name == Kind.TEMPLATE.value else kind, each)
                    continue
                left = isinstance(each, Function | Bound) and self._machine.attribute(each, OPTIONS)
                value = self._register(kind, each, (left if type(left) is dict else {}) | options)
        return value

    def _add_page(self, /, uri: Value, *_: Value, **options: Value) -> None:
        attributes = {"uri": uri, "name": uri, **options}
        self._store(Kind.RESOURCE, Record(Kind.RESOURCE.value, self._machine.place, (), attributes))

    def _register(self, kind: Kind, function: Value, options: Names) -> Record:
        dialect = self._server.dialect
        record = components.from_function(self._machine, kind, dialect, function, options)
        self._store(Kind(record.name), record)
        return record

    def _store(self, kind: Kind, record: Record) -> None:
        table = self._server.registered[kind]
        key = scalar_of(record.attributes.get(kind.key))
        # The SDK keeps the first tool of a name, and fastmcp the last.
        is_taken = isinstance(key, str) and key in table and not split(table[key])[0]
        if (self._is_fastmcp or not is_taken) and not self._is_over:
            containers.store(self._machine, table, key if isinstance(key, str) else record, record)

    def _get(self, kind: Kind, name: Value, **_: Value) -> Value:
        return containers.method(self._machine, self._server.registered[kind], "get", name)

    def _remove(self, kind: Kind, name: Value, **_: Value) -> None:
        if not self._is_over:
            containers.remove(self._machine, self._server.registered[kind], name)

    def _mount(self, /, server: Value, prefix: Value = None, **options: Value) -> None:
        if isinstance(server, str):  # Early fastmcp took the prefix first.
            server, prefix = prefix, server
        prefix = scalar_of(options.get("namespace") or prefix)
        names = options.get("tool_names") or {}
        for conditions, child in options_of(server):
            if not isinstance(child, Served):
                self._gap(f"the mounted {origin_of(child)} is unknown; its tools are missing")
            elif not isinstance(prefix, str | None) or not isinstance(names, dict):
                self._gap(f"the prefix depends on {origin_of(prefix)}; its tools are missing")
            else:
                every = (*self._conditions, *conditions)
                self._server.mounts.append(Mount(child, prefix, names, every))

    def _extend(self, extension: Value) -> None:
        if isinstance(extension, Served):
            self._mount(extension)
        elif not isinstance(extension, Instance) or extension.cls.defines("tools"):
            self._gap(f"any tools of the extension {origin_of(extension)} are missing")

    def _use(self, middleware: Value) -> None:
        containers.extend(self._machine, self._server.middleware, [middleware])

    def _switch(self, turns_on: bool, /, **selection: Value) -> Value:
        if not selection.keys() <= {"components", "keys", "names", "only", "tags"}:
            return MISSING
        self._server.switches.append(Switch(turns_on, selection, self._conditions))
        return self._instance

    def _reshape(self, how: str, value: Value, *_: Value, **__: Value) -> None:
        what = name_of(value) or origin_of(value)
        self._gap(f"{how} ({what}) is not followed; tools that it adds or changes are missing")

    def _gap(self, text: str) -> None:
        self._server.gaps.append(Gap(self._machine.place, text))

    @property
    def _conditions(self) -> Conditions:
        return tuple(c for c in self._machine.branches.active if c not in self._server.conditions)

    @property
    def _is_over(self) -> bool:
        active = self._machine.branches.active
        return any(all(c in active for c in block) for block in self._server.blocks)

    @property
    def _is_fastmcp(self) -> bool:
        return isinstance(self._server.dialect, FastMcp)
