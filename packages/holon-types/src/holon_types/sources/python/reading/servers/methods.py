"""The methods and attributes of a server object."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..evaluator import containers
from ..evaluator.machine import Machine
from ..evaluator.values import (
    MISSING,
    Bound,
    Conditions,
    Function,
    Gap,
    Instance,
    Member,
    Names,
    Native,
    Record,
    Unknown,
    Value,
    likeliest,
    name_of,
    options_of,
    origin_of,
)
from ..schemas.dialects import FastMcp
from . import components, listing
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
_RESHAPING_OPTIONS = (
    "providers",
    "transforms",
    "tool_transformations",
    "include_tags",
    "exclude_tags",
)
_MANAGERS = {"_tool_manager": Kind.TOOL, "_prompt_manager": Kind.PROMPT}
_LISTS = {f"list_{kind.plural}": kind for kind in Kind}
_SDK_ORDER = ("name", "title", "description", "annotations", "icons", "meta", "structured_output")

_Run = Callable[[list[Value], Names], Value]


class ServerObject:
    """A server as the source sees it."""

    def __init__(self, machine: Machine, instance: Served) -> None:
        self._machine, self._instance, self._server = machine, instance, instance.server

    def attribute(self, name: str, *, is_low_level: bool) -> Value:
        if name in _SERVING:
            return Native(partial(self._serve, name == "run" and not is_low_level))
        if name in ("name", "version", "instructions"):
            return self._server.settings.get(name)
        if name in ("request_handlers", "_request_handlers"):
            return self._server.handlers
        if name == "middleware":
            return self._server.middleware
        if name in _PASS_THROUGH:
            return Native(lambda args, keywords: Native(lambda args, _: args[0] if args else None))
        run = self._low_level(name) if is_low_level else self._high_level(name)
        return Native(run, self._instance) if run else self._inner_object(name)

    def initialize(self, args: list[Value], keywords: Names) -> None:
        server = self._server
        server.settings |= dict(zip(("name",), args, strict=False)) | keywords
        for kind in Kind:
            if (handler := keywords.get(f"on_list_{kind.plural}")) is not None:
                server.handlers[kind.request] = handler
            if kind is not Kind.TEMPLATE:
                self._each(keywords.get(kind.plural), partial(self._add_object, kind))
        self._each(keywords.get("middleware"), self._use)
        self._each(keywords.get("extensions"), self._extend)
        for option in _RESHAPING_OPTIONS:
            self._each(keywords.get(option), partial(self._reshape, option))

    def _low_level(self, name: str) -> _Run | None:
        def handle(key: Value, args: list[Value], keywords: Names) -> Value:
            handler = args[-1] if args else keywords.get("handler")
            containers.store(self._machine, self._server.handlers, key, handler)
            return handler

        if name in _LISTS:
            return lambda args, keywords: Native(partial(handle, _LISTS[name].request))
        if name == "add_request_handler":
            return lambda args, keywords: handle(args[0] if args else None, args, keywords)
        return None

    def _high_level(self, name: str) -> _Run | None:
        if name in _LISTS:
            return lambda *_: listing.registered(self._machine, self._instance, _LISTS[name])
        if name in _RESHAPING:
            return lambda args, keywords: self._reshape(name, args[0] if args else None)
        methods: dict[str, _Run] = {
            "tool": partial(self._decorator, Kind.TOOL),
            "prompt": partial(self._decorator, Kind.PROMPT),
            "resource": partial(self._decorator, Kind.RESOURCE),
            "add_tool": partial(self._add, Kind.TOOL),
            "add_prompt": partial(self._add, Kind.PROMPT),
            "add_resource": partial(self._add, Kind.RESOURCE),
            "add_template": partial(self._add, Kind.TEMPLATE),
            "add_html_resource": self._add_page,
            "remove_tool": partial(self._remove, Kind.TOOL),
            "remove_prompt": partial(self._remove, Kind.PROMPT),
            "get_tool": partial(self._get, Kind.TOOL),
            "get_tools": lambda args, keywords: dict(self._server.registered[Kind.TOOL]),
            "mount": self._mount,
            "import_server": self._mount,
            "enable": partial(self._switch, True),
            "disable": partial(self._switch, False),
            "add_middleware": lambda args, keywords: self._use(args[0] if args else None),
        }
        return methods.get(name)

    def _inner_object(self, name: str) -> Value:
        if name in ("local_provider", "_local_provider"):
            return self._instance
        if name == "_components":
            tools = self._server.registered[Kind.TOOL].items()
            copy = {f"tool:{key}@": tool for key, tool in tools if isinstance(key, str)}
            self._server.lent.append((copy, len(copy), self._machine.place))
            return copy
        if name not in _MANAGERS:
            return MISSING
        kind = _MANAGERS[name]
        noun, table = kind.name.lower(), self._server.registered[kind]
        attributes = {
            f"_{kind.plural}": table,
            f"list_{kind.plural}": self._machine.attribute(table, "values"),
            f"get_{noun}": Native(partial(self._get, kind)),
            f"add_{noun}": Native(partial(self._add, kind)),
            f"remove_{noun}": Native(partial(self._remove, kind)),
        }
        return Record(f"mcp.{noun.title()}Manager", self._machine.place, (), attributes)

    def _serve(self, blocks: bool, args: list[Value], keywords: Names) -> Value:
        self._server.runs.append(tuple(self._machine.branches.active))
        if blocks:
            self._server.blocks.append(self._server.runs[-1])
        return Unknown("a running server")

    def _decorator(self, kind: Kind, args: list[Value], keywords: Names) -> Value:
        def apply(options: Names, args: list[Value], _: Names) -> Value:
            function = args[0] if args else None
            record = self._register(kind, function, options)
            dialect = self._server.dialect
            return record if isinstance(dialect, FastMcp) and dialect.release < (3,) else function

        first = likeliest(args[0] if args else keywords.pop("name_or_fn", None))
        is_text = first is None or isinstance(first, str | Member)
        is_name = is_text or (isinstance(first, Unknown) and not self._is_fastmcp)
        if isinstance(first, Unknown) and (first.sketch or kind is Kind.RESOURCE):
            is_name = True
        if not is_name:
            return apply(keywords, args or [first], {})
        order = ("uri", "name") if kind is Kind.RESOURCE else _SDK_ORDER
        given = dict(zip(order, args or [first], strict=False))
        return Native(
            partial(
                apply,
                given | {k: v for k, v in keywords.items() if v is not None or k not in given},
            )
        )

    def _add(self, kind: Kind, args: list[Value], keywords: Names) -> Value:
        named = [keywords.pop(key) for key in ("fn", kind.name.lower()) if key in keywords]
        first, *rest = [*named, *args] or [None]
        return self._add_object(kind, first, dict(zip(_SDK_ORDER, rest, strict=False)) | keywords)

    def _add_object(self, kind: Kind, value: Value, options: Names | None = None) -> Value:
        for conditions, each in options_of(value):
            with self._machine.branches.under(conditions):
                if isinstance(each, Record):
                    self._store(Kind.TEMPLATE if each.name == Kind.TEMPLATE.value else kind, each)
                else:
                    is_function = isinstance(each, Function | Bound)
                    left = self._machine.attribute(each, OPTIONS) if is_function else None
                    earlier = left if isinstance(left, dict) else {}
                    value = self._register(kind, each, earlier | (options or {}))
        return value

    def _add_page(self, args: list[Value], keywords: Names) -> None:
        uri = args[0] if args else keywords.get("uri")
        attributes = {"uri": uri, "name": uri, **keywords}
        self._store(Kind.RESOURCE, Record(Kind.RESOURCE.value, self._machine.place, (), attributes))

    def _register(self, kind: Kind, function: Value, options: Names) -> Record:
        dialect = self._server.dialect
        record = components.from_function(self._machine, kind, dialect, function, options)
        self._store(Kind(record.name), record)
        return record

    def _store(self, kind: Kind, record: Record) -> None:
        table = self._server.registered[kind]
        key = likeliest(record.attributes.get(kind.key))
        key = key.value if isinstance(key, Member) else key
        # The SDK keeps the first tool of a name, and fastmcp the last.
        is_taken = isinstance(key, str) and key in table and not containers.split(table[key])[0]
        if (self._is_fastmcp or not is_taken) and not self._is_over:
            containers.store(self._machine, table, key if isinstance(key, str) else record, record)

    def _get(self, kind: Kind, args: list[Value], keywords: Names) -> Value:
        getter = self._machine.attribute(self._server.registered[kind], "get")
        return self._machine.call(getter, args[0] if args else keywords.get("name"))

    def _remove(self, kind: Kind, args: list[Value], keywords: Names) -> None:
        name = args[0] if args else keywords.get("name")
        if not self._is_over:
            containers.remove(self._machine, self._server.registered[kind], name)

    def _mount(self, args: list[Value], keywords: Names) -> None:
        # Early fastmcp took the prefix first.
        ordered = args[1::-1] if args and isinstance(args[0], str) else args
        given = dict(zip(("server", "prefix"), ordered, strict=False)) | keywords
        prefix = likeliest(given.get("namespace") or given.get("prefix"))
        prefix = prefix.value if isinstance(prefix, Member) else prefix
        renames = given.get("tool_names") or {}
        for conditions, child in options_of(given.get("server")):
            if not isinstance(child, Served):
                self._gap(
                    f"the mounted server {origin_of(child)} is unknown; its tools are missing"
                )
            elif not isinstance(prefix, str | None) or not isinstance(renames, dict):
                self._gap(
                    f"the prefix depends on {origin_of(prefix)}; the tools under it are missing"
                )
            else:
                every = (*self._conditions, *conditions)
                self._server.mounts.append(Mount(child, prefix, renames, every))

    def _extend(self, extension: Value) -> None:
        if isinstance(extension, Served):
            self._mount([extension], {})
        elif not isinstance(extension, Instance) or extension.cls.find("tools") is not MISSING:
            self._gap(f"any tools of the extension {origin_of(extension)} are missing")

    def _use(self, middleware: Value) -> None:
        containers.extend(self._machine, self._server.middleware, [middleware])

    def _switch(self, turns_on: bool, args: list[Value], keywords: Names) -> Value:
        self._server.switches.append(Switch(turns_on, keywords, self._conditions))
        return self._instance

    def _reshape(self, how: str, value: Value) -> None:
        what = name_of(value) or origin_of(value)
        self._gap(f"{how} ({what}) is not followed; tools that it adds or changes are missing")

    def _each(self, iterable: Value, action: Callable[[Value], object]) -> None:
        for conditions, item in self._machine.items(iterable) if iterable is not None else ():
            with self._machine.branches.under(conditions):
                action(item)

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
