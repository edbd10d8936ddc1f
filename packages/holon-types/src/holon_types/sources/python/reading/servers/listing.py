"""Answering a server's list requests, as its own code would."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..evaluator import containers, iterators, operators
from ..evaluator.branches import Raised
from ..evaluator.containers import Item
from ..evaluator.data import lift, truth
from ..evaluator.machine import Machine
from ..evaluator.values import (
    MISSING,
    Class,
    Condition,
    Conditions,
    External,
    Function,
    Gap,
    Instance,
    Member,
    Native,
    Place,
    Record,
    Unknown,
    Value,
    describe,
    likeliest,
    name_of,
    options_of,
    origin_of,
)
from . import components
from .state import Kind, Mount, Served, Server, Switch

_OVERRIDES = ("_list_{}_mcp", "_mcp_list_{}", "list_{}")
_UNFOLLOWED = ("_list_tools", "get_tools", "_handle_list_tools", "_on_list_tools")
_KEEPS_LISTS = re.compile(r"(abc|starlette|typing|(fast)?mcp)\.(?!.*(Auth|Tool))")
_SCHEMAS = ("input_schema", "output_schema")
_MAX_NESTING = 12


def answer(machine: Machine, instance: Served, kind: Kind, depth: int = 0) -> list[Item]:
    """What the server lists: each record with its conditions, and any unknowns among them."""
    server = instance.server
    handler = _handler(server, kind)
    names = (template.format(kind.plural) for template in _OVERRIDES)
    override = next((name for name in names if instance.cls.find(name) is not MISSING), None)
    own = machine.items(registered(machine, instance, kind, depth))
    if handler is None and override and not instance.cls.inherits("mcp.Server"):
        handler = machine.attribute(instance, override)
    found = own
    if handler is not None:
        found = _through(machine, server, kind, own, handler, [Unknown("the request")] * 2)
    for conditions, middleware in machine.items(server.middleware):
        with machine.branches.under(conditions):
            found = _through_middleware(machine, server, kind, found, likeliest(middleware))
    if kind is Kind.TOOL:
        places = [place for copy, size, place in server.lent if len(copy) != size]
        patched = [
            instance.attributes.get(n) for n in (*_UNFOLLOWED, "list_tools", "_list_tools_mcp")
        ]
        for code in filter(None, patched + [instance.cls.find(name) for name in _UNFOLLOWED]):
            places += [] if code is MISSING else [getattr(likeliest(code), "place", server.place)]
        server.gaps += (_may_change(place, kind) for place in places)
    return found


def _may_change(place: Place, kind: Kind) -> Gap:
    return Gap(
        place, f"this may hide or change {kind.plural}; they are given as they were registered"
    )


def registered(machine: Machine, instance: Served, kind: Kind, depth: int = 0) -> list[Value]:
    """Copies of what was registered on it and on the servers that it mounts."""
    server = instance.server
    table = server.registered[kind]
    found = [
        (
            (*outer, *inner),
            components.copy(machine, record, {}) if isinstance(record, Record) else record,
        )
        for outer, (_, entry) in containers.pairs(machine, table)
        for inner, record in options_of(entry)
    ]
    found = _usual_forms(server, kind, found, None)
    for mount in server.mounts if depth < _MAX_NESTING else ():
        for conditions, record in answer(machine, mount.child, kind, depth + 1):
            renamed = _renamed(machine, mount, kind, record)
            found.append(((*mount.conditions, *conditions), renamed))
    return containers.collect(machine, _switched_on(machine, server, kind, found))


def _handler(server: Server, kind: Kind) -> Value:
    for key, handler in reversed(server.handlers.items()):
        if key == kind.method or name_of(key) == kind.request.name:
            return containers.split(handler)[1]
    return None


def _through(
    machine: Machine, server: Server, kind: Kind, known: list[Item], code: Value, args: list[Value]
) -> list[Item]:
    """What some code answers. If that can't be followed, what it was given to work on stands."""
    function = likeliest(getattr(likeliest(code), "function", code))
    place = machine.place = function.place if isinstance(function, Function) else server.place
    try:
        found = list(_unpack(machine, kind, iterators.awaited(machine.call(code, *args))))
    except Raised:
        found = [((), Unknown("code that raises"))]
    unknown = next((value for _, value in found if not isinstance(value, Record)), None)
    if known and (unknown is not None or not found):
        server.gaps.append(_may_change(place, kind))
        return known
    if unknown is not None:
        text = f"{kind.plural} that come from {origin_of(unknown)} are missing"
        server.gaps.append(Gap(place, text.replace("resource_t", "resource t")))
    records = [(conditions, value) for conditions, value in found if isinstance(value, Record)]
    declared = {likeliest(r.attributes.get("name")): r.args for _, r in known if type(r) is Record}
    for _, record in records:
        record.args = record.args or declared.get(likeliest(record.attributes.get("name")), ())
    return _usual_forms(server, kind, records, place)


def _usual_forms(server: Server, kind: Kind, found: list[Item], place: Place | None) -> list[Item]:
    """Where settings decide which form of a tool is listed, keep its default form."""
    forms: dict[Value, list[Item]] = {}
    for item in found:
        key = item[1].attributes.get(kind.key) if isinstance(item[1], Record) else None
        forms.setdefault(key if isinstance(key, str | Member) else object(), []).append(item)
    kept: list[Item] = []
    for each in forms.values():
        usual = [item for item in each if all(c.likely is not False for c in item[0])] or each
        conditions, record = usual[0]
        for item in each:
            if item is usual[0]:
                continue
            is_alike = all(item[1].attributes.get(k) == record.attributes.get(k) for k in _SCHEMAS)
            if not is_alike and any(item is other for other in usual):
                kept.append(item)
                continue
            conditions = containers.any_of(conditions, item[0])
            if not is_alike:
                cause = next(c.text for c in item[0] if c.likely is False)
                text = f"a tool's schema differs when {cause}; it is given as it is by default"
                server.gaps.append(Gap(place or record.place, text))
        kept.append((conditions, record))
    return kept


def _through_middleware(
    machine: Machine, server: Server, kind: Kind, known: list[Item], middleware: Value
) -> list[Item]:
    hook = f"on_list_{kind.plural}"
    if isinstance(middleware, Instance) and middleware.cls.find(hook) is not MISSING and known:
        copies = ((c, components.copy(machine, r, {})) for c, r in known if isinstance(r, Record))
        given = containers.collect(machine, copies)
        args = [Unknown("the request"), Native(lambda args, keywords: list(given))]
        return _through(machine, server, kind, known, machine.attribute(middleware, hook), args)
    ancestry = middleware.cls.ancestry if isinstance(middleware, Instance) else [middleware]
    for each in ancestry if known else ():
        codes = each.attributes.values() if isinstance(each, Class) else [each]
        nodes = (n for code in codes if isinstance(code, Function) for n in ast.walk(code.node))
        is_outside = kind is Kind.TOOL and not isinstance(each, Class | Function)
        if any(getattr(node, "value", None) == kind.method for node in nodes) or (
            is_outside and not _KEEPS_LISTS.match(name_of(each) or origin_of(each))
        ):
            server.gaps.append(_may_change(getattr(each, "place", server.place), kind))
    return known


def _unpack(machine: Machine, kind: Kind, result: Value) -> Iterator[Item]:
    def inner(value: Value) -> Value:
        while isinstance(value, Record) and value.name.endswith("Result"):
            value = value.attributes.get(kind.plural, value.argument(0, "root", None))
        return value.get(kind.plural) if isinstance(value, dict) else value

    for outer, item in machine.items(lift(inner, result)):
        for conditions, each in options_of(item):
            if isinstance(each, dict):
                keywords = containers.keywords_from(machine, each)
                each = machine.call(External(kind.value), keywords=keywords)
            if each is not None:
                yield (*outer, *conditions), each


def _renamed(machine: Machine, mount: Mount, kind: Kind, record: Value) -> Value:
    key = likeliest(record.attributes.get(kind.key)) if isinstance(record, Record) else None
    key = getattr(key, "value", key)
    if not isinstance(key, str):
        return record
    if kind is Kind.TOOL:
        key = mount.renames.get(key, key)
    if mount.prefix and kind.key == "name":
        key = f"{mount.prefix}_{key}"
    elif mount.prefix:
        key = re.sub("://", lambda _: f"://{mount.prefix}/", key, count=1)
    return components.copy(machine, record, {kind.key: key})


def _switched_on(machine: Machine, server: Server, kind: Kind, found: list[Item]) -> Iterator[Item]:
    for conditions, record in found:
        # `None` while it is off, else the conditions under which it is on.
        state: Conditions | None = ()
        if isinstance(record, Record):
            enabled = record.attributes.get("enabled", True)
            verdict, is_certain = truth(enabled)
            state = (Condition("it is enabled"),) if not is_certain else () if verdict else None
            for switch in server.switches:
                state = _after(switch, _selects(machine, switch, kind, record), state)
        if state is not None:
            yield (*conditions, *state), record


def _after(switch: Switch, selected: bool | None, state: Conditions | None) -> Conditions | None:
    turns_on = switch.turns_on
    if switch.selection.get("only") is True and selected is not True:
        turns_on, selected = False, None if selected is None else True
    if selected is False:
        return state
    when = (*switch.conditions, *(() if selected else (Condition("it is selected"),)))
    if turns_on:
        return when if state is None else containers.any_of(state, when)
    if state is None or not when:
        return None
    return (*state, Condition(f"it is not disabled, as it is when {describe(when)}"))


def _selects(machine: Machine, switch: Switch, kind: Kind, record: Record) -> bool | None:
    name = record.attributes.get(kind.key)
    noun = kind.name.lower()
    offered: dict[str, list[Value]] = {
        "names": [name],
        "keys": [f"{noun}:{name}", f"{noun}:{name}@"],
        "tags": [tag for _, tag in machine.items(record.attributes.get("tags") or ())],
        "components": [noun],
    }
    result: bool | None = True
    for option, values in offered.items():
        if (wanted := switch.selection.get(option)) is None:
            continue
        verdicts = [truth(lift(operators.contains, wanted, value)) for value in values]
        if all(verdict == (False, True) for verdict in verdicts):
            return False
        if (True, True) not in verdicts:
            result = None
    return result
