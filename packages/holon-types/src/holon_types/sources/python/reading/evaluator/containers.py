"""Lists, sets and dicts whose entries may be there only under some conditions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from .branches import Raised
from .budget import MAX_ITEMS
from .data import CONTAINERS, DefaultDict, Keys, NotPlain, compute, lift, plain
from .operators import contains
from .values import (
    MISSING,
    SCALARS,
    SPREAD,
    Class,
    Condition,
    Conditions,
    Either,
    Instance,
    Maybe,
    Names,
    Native,
    Unknown,
    Value,
    describe,
    either,
    is_same,
    likeliest,
    origin_of,
)

if TYPE_CHECKING:
    from .machine import Machine

Item = tuple[Conditions, Value]


def items(machine: Machine, iterable: Value) -> list[Item]:
    """What a loop would see. An unknown iterable gives one unknown item."""
    found = _items(machine, machine.branches.narrow(iterable))
    machine.budget.spend(len(found) // 4)
    active = machine.branches.active
    return [
        (tuple(c for c in conditions if c not in active), value)
        for conditions, value in found
        if not machine.branches.is_ruled_out(conditions)
    ]


def _items(machine: Machine, iterable: Value) -> list[Item]:
    match iterable:
        case dict():
            return [(split(value)[0], key) for key, value in iterable.items()]
        case list() | tuple() | str():
            return [split(item) for item in iterable[:MAX_ITEMS]]
        case set() | frozenset():
            return sorted(map(split, iterable), key=lambda item: _sort_key(item[1]))
        case Class(members=members) if members:
            return [((), member) for member in dict.fromkeys(members.values())]
        case Instance(cls=cls) if cls.find("__iter__") is not MISSING:
            return _items(machine, machine.call(machine.attribute(iterable, "__iter__")))
        case Instance(cls=cls) if cls.inherits("typing.NamedTuple"):
            return [((), machine.attribute(iterable, name)) for name in cls.annotations]
        case Either(options=options):
            merged: list[Item] = []
            for conditions, option in options:
                if option is not None:
                    _merge(machine, merged, conditions, _items(machine, option))
            return merged
    origin = origin_of(iterable)
    return [((Condition(f"{origin} is not empty"),), Unknown(origin))]


def _merge(machine: Machine, merged: list[Item], outer: Conditions, more: list[Item]) -> None:
    earlier = len(merged)
    machine.budget.spend(earlier * len(more) // 50)
    for inner, value in more:
        conditions = (*outer, *inner)
        twin = next((at for at in range(earlier) if is_same(merged[at][1], value)), None)
        if twin is None:
            merged.append((conditions, value))
        else:
            merged[twin] = (any_of(merged[twin][0], conditions), value)


def any_of(first: Conditions, second: Conditions) -> Conditions:
    """The conditions under which at least one of two things happens."""
    shared = tuple(c for c in first if c in second)
    one, other = ([c for c in each if c not in shared] for each in (first, second))
    if not one or not other or (len(one) == len(other) == 1 and one[0].opposite is other[0]):
        return shared
    return (*shared, Condition(f"{describe(one)} or {describe(other)}"[:400]))


def split(entry: Value) -> Item:
    return (entry.conditions, entry.value) if isinstance(entry, Maybe) else ((), entry)


def entries(machine: Machine, iterable: Value) -> list[Value]:
    """A new list of an iterable's items."""
    return collect(machine, items(machine, iterable))


def collect(machine: Machine, found: Iterable[Item]) -> list[Value]:
    result = [machine.branches.maybe(value, conditions) for conditions, value in found]
    if len(result) > MAX_ITEMS:
        result[MAX_ITEMS:] = [Unknown("a very large value")]
    machine.branches.born(result)
    return result


def is_hashable(value: Value) -> bool:
    pending, seen = [value], 0
    while pending and seen < 1000:
        item, seen = pending.pop(), seen + 1
        if isinstance(item, list | set | dict):
            return False
        if isinstance(item, tuple):
            pending += item
    return not pending


def to_set(machine: Machine, iterable: Value) -> Value:
    members = entries(machine, iterable)
    if not all(map(is_hashable, members)):
        return Unknown("a set")
    return machine.branches.born(set(members))


def lookup(machine: Machine, container: Value, key: Value, default: Value = MISSING) -> Value:
    """`container[key]`, or `container.get(key, default)`."""
    if isinstance(container, DefaultDict) and default is MISSING:
        is_new = isinstance(key, Unknown) or (is_hashable(key) and key not in container)
        if is_new and container.factory and len(container) < MAX_ITEMS:
            # It outlives the branch that first asks for it, so what it gets there is conditional.
            with machine.branches.as_at_birth(container):
                container[key] = machine.call(container.factory)
            return container[key]
    if isinstance(container, dict):
        return _lookup_key(machine, container, key, default)
    if isinstance(container, list | tuple) and isinstance(key, int | slice):
        if any(isinstance(entry, Maybe) for entry in container):
            return Unknown("a list that varies")
        try:
            return container[key]
        except (IndexError, TypeError, ValueError):
            return Unknown("an item of a list")
    if isinstance(key, slice):
        return compute(operator.itemgetter(key), [container], {})
    return compute(operator.getitem, [container, key], {})


def _lookup_key(machine: Machine, mapping: dict[Any, Value], key: Value, default: Value) -> Value:
    if isinstance(key, Unknown):
        if default is not MISSING or not mapping:
            return Unknown(key.origin)
        return either(
            ((Condition(f"{key.origin} is {_sort_key(name)!r}"),), split(value)[1])
            for name, value in mapping.items()
        )
    if is_hashable(key) and key in mapping:
        conditions, value = split(mapping[key])
        conditions = tuple(c for c in conditions if c not in machine.branches.active)
        if conditions and default is not MISSING:
            return either([(conditions, value), (_otherwise(conditions), default)])
        return machine.branches.narrow(value)
    if default is MISSING or contains(mapping, key) is not False:
        return Unknown(f"[{_sort_key(key)!r}]")
    return default


def store(machine: Machine, container: Value, key: Value, value: Value) -> None:
    """`container[key] = value`."""
    conditions = machine.branches.since_birth(container)
    if isinstance(key, Either):
        conditions, key = (*conditions, *key.options[0][0]), likeliest(key)
    if isinstance(container, list) and isinstance(key, int) and abs(key) < len(container):
        before = container[key]
        container[key] = either([(conditions, value), ((), before)]) if conditions else value
    elif isinstance(container, list) and key == slice(None) and not conditions:
        container[:] = entries(machine, value)
    elif isinstance(container, dict) and is_hashable(key) and len(container) < MAX_ITEMS:
        if conditions and key in container:
            earlier, before = split(container[key])
            value = either([(conditions, value), (earlier or _otherwise(conditions), before)])
            conditions = any_of(earlier, conditions)
        container[key] = machine.branches.maybe(value, conditions)


def remove(machine: Machine, container: Value, key: Value) -> None:
    """Take a key from a dict, or an item from a list or set."""
    conditions = machine.branches.since_birth(container)
    held = list(container.items()) if isinstance(container, dict) else list(enumerate(container))
    machine.budget.spend(len(held) // 4)
    kept = []
    for at, entry in held:
        found = lift(lambda a, b: contains([a], b), _key_of(container, at, entry), key)
        if found is False:
            kept.append((at, entry))
        elif conditions:
            kept.append((at, machine.branches.maybe(entry, _otherwise(conditions))))
        elif found is not True:
            spared = Condition(f"it is not removed by {origin_of(key)}")
            kept.append((at, machine.branches.maybe(entry, (spared,))))
    container.clear()
    if isinstance(container, list):
        container.extend(entry for _, entry in kept)
    else:
        container.update(kept if isinstance(container, dict) else (entry for _, entry in kept))


def update(machine: Machine, target: dict[Any, Value], source: Value) -> None:
    """`target.update(source)`."""
    for conditions, pair in pairs(machine, source):
        with machine.branches.under(conditions):
            store(machine, target, *pair)


def pairs(machine: Machine, source: Value) -> list[tuple[Conditions, tuple[Value, Value]]]:
    if isinstance(source, Either):
        return [
            ((*outer, *inner), pair)
            for outer, option in source.options
            if option is not None
            for inner, pair in pairs(machine, option)
        ]
    if isinstance(source, dict):
        return [(c, (key, split(source[key])[1])) for c, key in items(machine, source)]
    return [
        (c, (pair[0], pair[1]))
        if isinstance(pair, tuple | list) and len(pair) == 2
        else (c, (Unknown(origin_of(pair)), Unknown(origin_of(pair))))
        for c, pair in items(machine, source)
    ]


def keywords_from(machine: Machine, mapping: Value) -> Names:
    """The keywords that `**mapping` passes."""
    keywords: Names = {}
    for conditions, (key, value) in pairs(machine, mapping):
        if not isinstance(key, str):
            keywords[SPREAD] = Unknown(origin_of(key))
        elif conditions:
            other = keywords.get(key)
            keywords[key] = either([(conditions, value), (_otherwise(conditions), other)])
        else:
            keywords[key] = value
    return keywords


def method(machine: Machine, container: Value, name: str) -> Value:
    """A method of a list, tuple, set or dict."""
    table = _DICT_METHODS if isinstance(container, dict) else _COLLECTION_METHODS
    if not hasattr(container, name):
        return MISSING
    if name in _READ_ONLY_METHODS:
        function = getattr(type(container), name)
        return Native(lambda args, keywords: compute(function, [container, *args], keywords))

    def run(args: list[Value], keywords: Names) -> Value:
        if name == "update" and keywords:
            update(machine, container, keywords)
        if name not in table or len(args) not in table[name][0]:
            return Unknown(f".{name}(...)")
        return table[name][1](machine, container, *args)

    return Native(run)


def _add(machine: Machine, container: Value, item: Value, at: int | None = None) -> None:
    entry = machine.branches.maybe(item, machine.branches.since_birth(container))
    if len(container) >= MAX_ITEMS:
        entry = Unknown("a very large value")
        machine.budget.spend(MAX_ITEMS)
    if isinstance(container, list):
        container.insert(at if isinstance(at, int) and abs(at) < MAX_ITEMS else MAX_ITEMS, entry)
    elif is_hashable(entry):
        container.add(entry)


def extend(machine: Machine, container: Value, more: Value) -> None:
    for conditions, item in items(machine, more):
        with machine.branches.under(conditions):
            _add(machine, container, item)


def _pop_item(machine: Machine, container: Value, at: Value = -1) -> Value:
    if not container:
        raise Raised("IndexError")
    if isinstance(container, set) and len(container) == 1:
        return split(container.pop())[1]
    if not isinstance(container, list) or not isinstance(at, int) or abs(at) > len(container):
        return Unknown(".pop()")
    return split(container.pop(min(at, len(container) - 1)))[1]


def _pop_key(machine: Machine, mapping: Value, key: Value, default: Value = MISSING) -> Value:
    value = _get(machine, mapping, key, default)
    remove(machine, mapping, key)
    return value


def _get(machine: Machine, mapping: Value, key: Value, default: Value = None) -> Value:
    return lift(lambda each: lookup(machine, mapping, each, default), key)


def _set_default(machine: Machine, mapping: Value, key: Value, default: Value = None) -> Value:
    if is_hashable(key) and key not in mapping:
        store(machine, mapping, key, default)
    return default if isinstance(key, Unknown | Either) else lookup(machine, mapping, key)


def _clear(machine: Machine, container: Value) -> None:
    if machine.branches.since_birth(container):
        remove(machine, container, Unknown(".clear()"))
    else:
        container.clear()


def _copy(machine: Machine, container: Value) -> Value:
    return machine.branches.born(container.copy())


def deep_copy(machine: Machine, value: Value) -> Value:
    machine.budget.spend()
    if isinstance(value, dict):
        return machine.branches.born({k: deep_copy(machine, v) for k, v in value.items()})
    if isinstance(value, list):
        return machine.branches.born([deep_copy(machine, item) for item in value])
    return value


def _otherwise(conditions: Conditions) -> Conditions:
    if len(conditions) == 1 and conditions[0].opposite:
        return (conditions[0].opposite,)
    return (Condition(f"not ({describe(conditions)})"[:400]),)


def _key_of(container: Value, at: Value, entry: Value) -> Value:
    return at if isinstance(container, dict) else split(entry)[1]


def _sort_key(value: Value) -> str:
    if isinstance(value, (*SCALARS, *CONTAINERS)):
        try:
            return str(plain(value))
        except NotPlain:
            return ""
    attributes = getattr(value, "attributes", {})
    name = attributes.get("__name__") or attributes.get("name")
    return name if isinstance(name, str) else origin_of(value)


_Methods = dict[str, tuple[tuple[int, ...], Callable[..., Value]]]
_READ_ONLY_METHODS = {
    *("count", "index", "union", "intersection", "difference"),
    *("issubset", "issuperset", "isdisjoint"),
}
_COLLECTION_METHODS: _Methods = {
    "add": ((1,), _add),
    "append": ((1,), _add),
    "insert": ((2,), lambda machine, container, at, item: _add(machine, container, item, at)),
    "extend": ((1,), extend),
    "update": ((1,), extend),
    "remove": ((1,), remove),
    "discard": ((1,), remove),
    "pop": ((0, 1), _pop_item),
    "clear": ((0,), _clear),
    "copy": ((0,), _copy),
}
_DICT_METHODS: _Methods = {
    "get": ((1, 2), _get),
    "pop": ((1, 2), _pop_key),
    "setdefault": ((1, 2), _set_default),
    "update": ((1,), update),
    "keys": ((0,), lambda machine, mapping: Keys(entries(machine, mapping))),
    "items": ((0,), lambda machine, mapping: collect(machine, pairs(machine, mapping))),
    "values": ((0,), lambda m, mapping: collect(m, ((c, p[1]) for c, p in pairs(m, mapping)))),
    "clear": ((0,), _clear),
    "copy": ((0,), _copy),
}
