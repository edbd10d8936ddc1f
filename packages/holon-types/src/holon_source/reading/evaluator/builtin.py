"""Python's built-in functions, over stand-in values."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from functools import cmp_to_key, partial
from typing import TYPE_CHECKING, Any

from . import attributes, containers, iterators
from .branches import Raised
from .budget import MAX_ITEMS
from .data import NotPlain, as_text, certain, compute, display, lift, plain
from .objects import (
    Applied,
    Bound,
    Class,
    External,
    Function,
    Instance,
    Module,
    Native,
    Record,
    name_of,
)
from .unknowns import Condition, Maybe, Unknown, likeliest, origin_of
from .values import CONTAINERS, MISSING, SCALARS, Value, View

if TYPE_CHECKING:
    from .machine import Machine


def pure(function: Callable[..., Any]) -> Callable[..., Value]:
    return lambda m, /, *args, **named: compute(function, *containers.drained(m, args), **named)


def inspecting(test: Callable[[Value], bool]) -> Callable[..., Value]:
    def one(value: Value) -> Value:
        return Unknown(origin_of(value)) if isinstance(value, Unknown | External) else test(value)

    return lambda machine, value: lift(one, value)


def stop(*_: Value) -> Value:
    raise Raised("SystemExit")


def names_in(owner: Value) -> Value:
    """What `dir` would give, less the special names."""
    if not isinstance(owner, Module | Class | Instance):
        return Unknown(f"dir({origin_of(owner)})")
    cls = owner.cls if isinstance(owner, Instance) else owner
    holders: list[Value] = [owner, *(cls.lineage if isinstance(cls, Class) else [])]
    names = {name for holder in holders for name in holder.attributes if isinstance(name, str)}
    return sorted(name for name in names if not name.startswith("__"))


def _range(*args: int) -> View:
    if len(range(*args)) > MAX_ITEMS:
        raise NotPlain
    return View(range(*args))


def _length(value: Value) -> Value:
    if not isinstance(value, (*CONTAINERS, str)):
        return Unknown(f"len({origin_of(value)})")
    held = value.values() if isinstance(value, dict) else () if isinstance(value, str) else value
    is_fixed = not any(isinstance(entry, Maybe) for entry in held)
    return len(value) if is_fixed else Unknown("a length that varies")


def _sorted(machine: Machine, iterable: Value, key: Value = None, reverse: Value = False) -> Value:
    found = machine.items(iterable)
    keys = [machine.call(key, value) if key else value for _, value in found]

    def compare(left: int, right: int) -> int:
        """Tuples are compared only as far as they differ, since the rest may not be plain."""
        one, other = (k if isinstance(k, tuple) else (k,) for k in (keys[left], keys[right]))
        machine.budget.spend()
        for a, b in zip(map(plain, one), map(plain, other), strict=False):
            if a != b:
                return -1 if a < b else 1
        return len(one) - len(other)

    try:
        order = sorted(range(len(found)), key=cmp_to_key(compare), reverse=plain(reverse))
    except (NotPlain, TypeError):
        # Items that may be absent have no position either.
        anywhere = Condition("sorted(...) keeps it", likely=True)
        return containers.collect(machine, ((c or (anywhere,), value) for c, value in found))
    return containers.collect(machine, (found[at] for at in order))


def _get_attribute(machine: Machine, owner: Value, name: Value, default: Value = MISSING) -> Value:
    def one(owner: Value, name: Value) -> Value:
        if not isinstance(name, str):
            return Unknown(origin_of(name))
        is_foreign = name in machine.markers and attributes.is_foreign(owner)
        value = MISSING if is_foreign else attributes.find(machine, owner, name)
        if value is not MISSING:
            return value
        is_closed = attributes.lacks(owner, name) or (
            name in machine.markers and isinstance(owner, Class | Instance | Record)
        )
        is_absent = default is not MISSING and (is_foreign or is_closed)
        return default if is_absent else machine.attribute(owner, name)

    return lift(one, owner, compute(str, name))


def _has_attribute(machine: Machine, owner: Value, name: Value) -> Value:
    absent = object()

    def verdict(value: Value) -> Value:
        return Unknown(origin_of(value)) if isinstance(value, Unknown) else value is not absent

    if isinstance(owner, External) and not (isinstance(name, str) and name in machine.markers):
        return Unknown(owner.path)
    return lift(verdict, _get_attribute(machine, owner, name, absent))


def _set_attribute(machine: Machine, owner: Value, name: Value, value: Value) -> None:
    if isinstance(name := compute(str, likeliest(name)), str):
        attributes.assign(machine, owner, name, value)


def _type_of(value: Value) -> Value:
    if isinstance(value, Instance):
        return value.cls
    if isinstance(value, View):
        return Unknown("a view")
    for kind in (*SCALARS, *CONTAINERS):
        if isinstance(value, kind):
            return External(f"builtins.{kind.__name__}")
    if isinstance(value, Record):
        return External(value.name)
    kinds = {Function: "types.FunctionType", Module: "types.ModuleType", Class: "builtins.type"}
    kinds |= {Bound: "types.MethodType"}
    return External(kinds[type(value)]) if type(value) in kinds else Unknown(origin_of(value))


def _is_subclass(cls: Value, wanted: Value) -> Value:
    if isinstance(wanted, Applied) and name_of(wanted) in ("typing.Union", "types.UnionType"):
        wanted = wanted.args
    if isinstance(wanted, tuple):
        verdicts = [_is_subclass(cls, each) for each in wanted]
        return True if True in verdicts else next((v for v in verdicts if v is not False), False)
    if not isinstance(cls, Class | External) or not isinstance(wanted, Class | External):
        return False if wanted is None else Unknown(origin_of(cls))
    ancestry = cls.ancestry if isinstance(cls, Class) else [cls]
    if isinstance(wanted, Class):
        return wanted in ancestry
    names = {name_of(ancestor) for ancestor in ancestry}
    short = wanted.name.rpartition(".")[2]
    if wanted.name in names or names & _ABSTRACT.get(short, set()) or short == "object":
        return True
    is_known = all(name.startswith(("builtins.", "types.")) or not name for name in names)
    is_abstract = wanted.name.startswith(("collections.", "numbers.", "os.", "typing."))
    if wanted.name.startswith("builtins.") or short in _ABSTRACT or (is_known and not is_abstract):
        return False
    return Unknown(wanted.path)


def _super(machine: Machine, cls: Value = None, receiver: Value = None) -> Value:
    frame = machine.frames[-1]
    if cls is None and frame.function:
        cls, receiver = frame.function.scope.owner, frame.receiver
    if isinstance(cls, Class) and isinstance(likeliest(receiver), Instance | Class):
        return attributes.Super(cls, likeliest(receiver))
    return Unknown("super()")


def _import(machine: Machine, name: Value, *rest: Value, **keywords: Value) -> Value:
    module = machine.importer.dynamically(name)
    if not isinstance(name, str) or keywords.get("fromlist") or len(rest) > 2:
        return module
    return machine.importer.dynamically(name.partition(".")[0])


def _run_text(machine: Machine, *_: Value, **__: Value) -> Value:
    machine.lose("code in a string is not read")
    return Unknown("code in a string")


def _is_callable(value: Value) -> bool:
    if isinstance(value, Instance):
        return bool(value.cls.defines("__call__"))
    return isinstance(value, Function | Bound | Native | Class | Applied)


_ABSTRACT = {
    "int": {"builtins.bool"},
    "str": {"enum.StrEnum"},
    "Mapping": {"builtins.dict"},
    "Sequence": {"builtins.list", "builtins.tuple", "builtins.str"},
    "Callable": {"types.FunctionType", "types.MethodType", "builtins.type"},
}
_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "__import__": _import,
    "all": partial(iterators.quantified, False),
    "any": partial(iterators.quantified, True),
    "bool": lambda machine, value=False: lift(certain, value),
    "callable": inspecting(_is_callable),
    "dict": containers.to_dict,
    "dict.fromkeys": lambda m, keys, value=None: containers.to_dict(
        m, containers.collect(m, ((c, (key, value)) for c, key in m.items(keys)))
    ),
    "delattr": partial(_set_attribute, value=MISSING),
    "dir": lambda machine, owner: lift(names_in, owner),
    "enumerate": iterators.enumerated,
    "filter": iterators.filtered,
    "frozenset": partial(containers.to_set, kind=frozenset),
    "getattr": _get_attribute,
    "hasattr": _has_attribute,
    "isinstance": lambda m, value, cls: lift(lambda v: _is_subclass(_type_of(v), cls), value),
    "issubclass": lambda machine, cls, wanted: lift(_is_subclass, cls, wanted),
    "iter": iterators.iterate,
    "len": lambda machine, value: lift(_length, value),
    "list": containers.entries,
    "map": iterators.mapped,
    "next": iterators.first,
    "object": lambda machine: Record("builtins.object", machine.place),
    "object.__setattr__": _set_attribute,
    "print": lambda machine, /, *_, **__: None,
    "range": pure(_range),
    "repr": lambda machine, value: display(repr, value),
    "reversed": lambda m, iterable: iterators.iterate(m, m.entries(iterable)[::-1]),
    "set": containers.to_set,
    "setattr": _set_attribute,
    "sorted": _sorted,
    "str": lambda machine, value="": lift(as_text, value),
    "super": _super,
    "tuple": lambda machine, iterable=(): tuple(machine.entries(iterable)),
    "type": lambda machine, value: lift(_type_of, value),
    "vars": lambda machine, owner: machine.attribute(owner, "__dict__"),
    "zip": iterators.zipped,
    **dict.fromkeys(("eval", "exec"), _run_text),
    **dict.fromkeys(("exit", "quit"), stop),
    **{n: pure(getattr(builtins, n)) for n in ("abs", "float", "int", "max", "min", "sum")},
}
FUNCTIONS = {f"builtins.{name}": function for name, function in _FUNCTIONS.items()}
