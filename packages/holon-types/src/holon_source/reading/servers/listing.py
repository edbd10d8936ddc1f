"""Answering a server's list requests, as its own code would."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..evaluator import containers, iterators, operators
from ..evaluator.data import lift, truth
from ..evaluator.machine import Machine
from ..evaluator.objects import Class, External, Function, Instance, Native, Record, name_of
from ..evaluator.unknowns import (
    Condition,
    Conditions,
    Item,
    Unknown,
    any_of,
    describe,
    is_usual,
    likeliest,
    options_of,
    origin_of,
    scalar_of,
    split,
)
from ..evaluator.values import Gap, Place, Value
from . import components
from .state import Kind, Mount, Served, Switch

_OVERRIDES = ("_list_{}_mcp", "_mcp_list_{}", "list_{}")
_UNFOLLOWED = ("_list_tools", "get_tools", "_handle_list_tools", "_on_list_tools")
_KEEPS_LISTS = re.compile(r"(abc|starlette|typing|(fast)?mcp)\.(?!.*(Auth|Tool))")
_PATCHED = ("list_tools", "_list_tools_mcp")
_FORM = ("input_schema", "output_schema", "description")
_REQUEST = Unknown("the request")
_MAX_NESTING = 12


class Listing:
    """What a server lists of one kind."""

    def __init__(self, machine: Machine, instance: Served, kind: Kind, depth: int = 0) -> None:
        self._machine, self._instance, self._server = machine, instance, instance.server
        self._kind, self._depth = kind, depth

    def answer(self) -> list[Item]:
        """Each record with its conditions, and any unknowns among them."""
        machine, server, cls, kind = self._machine, self._server, self._instance.cls, self._kind
        found = machine.items(self.registered())
        override = cls.defines(*(template.format(kind.plural) for template in _OVERRIDES))
        keys = [k for k in server.handlers if k == kind.method or name_of(k) == kind.request.name]
        if keys:
            found = self._through(found, split(server.handlers[keys[-1]])[1], _REQUEST)
        elif override and not cls.inherits("mcp.Server"):
            found = self._through(found, machine.attribute(self._instance, override), _REQUEST)
        for conditions, middleware in machine.items(server.middleware) if found else ():
            with machine.branches.under(conditions):
                found = self._through_middleware(found, likeliest(middleware))
        if kind is Kind.TOOL:
            patched = [self._instance.attributes.get(name) for name in (*_UNFOLLOWED, *_PATCHED)]
            patched += [cls.find(name) for name in _UNFOLLOWED if cls.defines(name)]
            patched += [copy for copy, size in server.lent if len(copy.attributes) != size]
            for code in filter(None, patched):
                self._may_change(likeliest(code))
        return found

    def registered(self) -> list[Value]:
        """Copies of what was registered on it and on the servers that it mounts."""
        machine, kind = self._machine, self._kind
        found = [
            ((*outer, *inner), components.copy(machine, record))
            for outer, (_, entry) in containers.pairs(machine, self._server.registered[kind])
            for inner, record in options_of(entry)
        ]
        found = self._usual_forms(found, None)
        for mount in self._server.mounts if self._depth < _MAX_NESTING else ():
            for conditions, record in Listing(machine, mount.child, kind, self._depth + 1).answer():
                found.append(((*mount.conditions, *conditions), self._renamed(mount, record)))
        states = ((conditions, self._when_on(record), record) for conditions, record in found)
        return containers.collect(machine, (((*c, *s), r) for c, s, r in states if s is not None))

    def _may_change(self, culprit: Value) -> None:
        text = f"this may hide or change {self._kind.plural}; they are given as registered"
        self._server.gaps.append(Gap(getattr(culprit, "place", self._server.place), text))

    def _through(self, known: list[Item], code: Value, follow_up: Value) -> list[Item]:
        """What some code answers. If it can't be followed, what it was given to work on stands."""
        machine, function = self._machine, likeliest(getattr(likeliest(code), "function", code))
        place, found = getattr(function, "place", self._server.place), list[Item]()
        with machine.importer.top_level(place):
            found = list(self._unpack(iterators.awaited(machine.call(code, _REQUEST, follow_up))))
        unknown = next((value for _, value in found if not isinstance(value, Record)), None)
        if known and (unknown is not None or not found):
            self._may_change(function)
            return known
        if unknown is not None:
            text = f"{self._kind.plural.replace('_', ' ')} that come from {origin_of(unknown)}"
            self._server.gaps.append(Gap(place, f"{text} are missing"))
        records = [(conditions, value) for conditions, value in found if isinstance(value, Record)]
        declared = {self._key(record): record.args for _, record in known if self._key(record)}
        for _, record in records:
            record.args = record.args or declared.get(self._key(record), ())
        return self._usual_forms(records, place)

    def _usual_forms(self, found: list[Item], place: Place | None) -> list[Item]:
        """Where settings decide which form of a tool is listed, keep its default form."""
        forms: dict[object, list[Item]] = {}
        for item in found:
            forms.setdefault(self._key(item[1]) or object(), []).append(item)
        kept: list[Item] = []
        for each in forms.values():
            (conditions, record), *others = sorted(each, key=lambda item: not is_usual(item[0]))
            for when, other in others:
                differs = [k for k in _FORM if other.attributes.get(k) != record.attributes.get(k)]
                if differs and is_usual(when) == is_usual(conditions):
                    kept.append((when, other))
                    continue
                conditions = any_of(conditions, when)
                if set(differs) - {"description"}:
                    cause = next(c.text for c in when if c.likely is False)
                    text = f"a tool's schema differs when {cause}; it is given as it is by default"
                    self._server.gaps.append(Gap(place or record.place, text))
            kept.append((conditions, record))
        return kept

    def _through_middleware(self, known: list[Item], middleware: Value) -> list[Item]:
        machine, kind, hook = self._machine, self._kind, f"on_list_{self._kind.plural}"
        if isinstance(middleware, Instance) and middleware.cls.defines(hook):
            copies = ((c, components.copy(machine, r)) for c, r in known if isinstance(r, Record))
            given = containers.collect(machine, copies)
            call_next = Native(lambda *_, **__: list(given))
            return self._through(known, machine.attribute(middleware, hook), call_next)
        for each in middleware.cls.ancestry if isinstance(middleware, Instance) else [middleware]:
            codes = each.attributes.values() if isinstance(each, Class) else [each]
            nodes = (n for code in codes if isinstance(code, Function) for n in ast.walk(code.node))
            is_outside = kind is Kind.TOOL and not isinstance(each, Class | Function)
            is_suspect = is_outside and not _KEEPS_LISTS.match(name_of(each) or origin_of(each))
            if is_suspect or any(getattr(node, "value", None) == kind.method for node in nodes):
                self._may_change(each)
        return known

    def _unpack(self, result: Value) -> Iterator[Item]:
        def inner(value: Value) -> Value:
            while isinstance(value, Record) and value.name.endswith("Result"):
                value = value.attributes.get(self._kind.plural, value.argument(0, "root", None))
            return value.get(self._kind.plural) if isinstance(value, dict) else value

        for outer, item in self._machine.items(lift(inner, result)):
            for conditions, each in options_of(item):
                if isinstance(each, dict):
                    keywords = containers.keywords_from(self._machine, each)
                    each = self._machine.call(External(self._kind.value), keywords=keywords)
                if each is not None:
                    yield (*outer, *conditions), each

    def _key(self, record: Value) -> str | None:
        key = scalar_of(record.attributes.get(self._kind.key)) if type(record) is Record else None
        return key if isinstance(key, str) else None

    def _renamed(self, mount: Mount, record: Value) -> Value:
        if not (key := self._key(record)):
            return record
        key = mount.renames.get(key, key) if self._kind is Kind.TOOL else key
        if mount.prefix and self._kind.key == "name":
            key = f"{mount.prefix}_{key}"
        elif mount.prefix:
            key = key.replace("://", f"://{mount.prefix}/", 1)
        return components.copy(self._machine, record, **{self._kind.key: key})

    def _when_on(self, record: Value) -> Conditions | None:
        """The conditions under which it is enabled; `None` if it never is."""
        if not isinstance(record, Record):
            return ()
        verdict, is_certain = truth(record.attributes.get("enabled", True))
        state: Conditions | None = () if verdict else None
        state = state if is_certain else (Condition("it is enabled"),)
        for switch in self._server.switches:
            state = _after(switch, self._selects(switch, record), state)
        return state

    def _selects(self, switch: Switch, record: Record) -> bool | None:
        name, noun = record.attributes.get(self._kind.key), self._kind.noun
        offered: dict[str, list[Value]] = {
            "names": [name],
            "keys": [f"{noun}:{name}", f"{noun}:{name}@"],
            "tags": [tag for _, tag in self._machine.items(record.attributes.get("tags") or ())],
            "components": [noun],
        }
        result: bool | None = True
        for option, values in offered.items():
            if (wanted := switch.selection.get(option)) is not None:
                verdicts = {truth(lift(operators.contains, wanted, value)) for value in values}
                if verdicts <= {(False, True)}:
                    return False
                result = result if (True, True) in verdicts else None
        return result


def _after(switch: Switch, selected: bool | None, state: Conditions | None) -> Conditions | None:
    turns_on = switch.turns_on
    if switch.selection.get("only") is True and selected is not True:
        turns_on, selected = False, None if selected is None else True
    if selected is False:
        return state
    when = (*switch.conditions, *(() if selected else (Condition("it is selected"),)))
    if turns_on:
        return when if state is None else any_of(state, when)
    if state is None or not when:
        return None
    return (*state, Condition(f"it is not disabled, as it is when {describe(when)}"))
