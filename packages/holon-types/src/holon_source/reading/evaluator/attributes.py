"""Reading and setting attributes."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from . import command_lines, containers, files, instances, iterators, library, texts
from .data import lift
from .objects import (
    EMPTY_BASES,
    Applied,
    Bound,
    Class,
    External,
    Function,
    Instance,
    Member,
    Module,
    Native,
    Record,
    name_of,
)
from .unknowns import Either, Failure, Lazy, Unknown, either, options_of, origin_of, otherwise
from .values import CONTAINERS, MISSING, SCALARS, Names, Value

if TYPE_CHECKING:
    from .machine import Machine

_Object = Instance | Class
_PROPERTIES = ("builtins.property", "functools.cached_property", "pydantic.computed_field")
_USUAL = ("__name__", "__qualname__", "__doc__", "__module__", "__annotations__", "name")
_IMPLICIT = {*dir(type), "__dataclass_fields__", "__loader__", "__orig_bases__", "__spec__"}
_NEVER_WRAPPING = {"loguru", "structlog", *sys.stdlib_module_names} - {"functools"}


@dataclass(eq=False)
class Super:
    after: Class
    receiver: _Object


def read(machine: Machine, owner: Value, name: str) -> Value:
    if isinstance(owner, Either):
        possible = [option for option in owner.options if option[1] is not None]
        return machine.branches.choose([(c, partial(read, machine, o, name)) for c, o in possible])
    value = find(machine, owner, name)
    if value is MISSING:
        origin = f"{origin_of(owner)[:100]}.{name}"
        return Failure(origin, error=AttributeError) if lacks(owner, name) else Unknown(origin)
    return machine.branches.narrow(value)


def find(machine: Machine, owner: Value, name: str) -> Value:
    """An attribute, or `MISSING` if none is known."""
    match owner:
        case External():
            return library.attribute(machine, owner, name)
        case Module():
            return machine.importer.member(owner, name)
        case Instance():
            return _of_instance(machine, owner, name)
        case Class():
            return _of_class(machine, owner, name)
        case Super(after=after, receiver=receiver):
            lineage = (receiver if isinstance(receiver, Class) else receiver.cls).lineage
            start = lineage.index(after) + 1 if after in lineage else len(lineage)
            return _inherited(machine, receiver, lineage[start:], name)
        case Function():
            if name in ("command", "group") and command_lines.is_command(owner):
                return External(f"click.{name}")
            if name in ("setter", "deleter") and owner.is_marked(*_PROPERTIES):
                return Native(lambda function: owner.attributes.update({name: function}) or owner)
            return owner.attributes if name == "__dict__" else owner.attributes.get(name, MISSING)
        case Bound():
            own = {"__func__": owner.function, "func": owner.function, **owner.attributes}
            return own[name] if name in own else find(machine, owner.function, name)
        case Record(name="re.compile"):
            return texts.pattern_method(owner, name)
        case Record():
            value = owner.attributes.get(machine.frameworks.field_name(owner, name), MISSING)
            return machine.frameworks.attribute(owner, name) if value is MISSING else value
        case Applied():
            own = {"__origin__": owner.origin, "__args__": owner.args}
            return own[name] if name in own else find(machine, owner.origin, name)
        case Lazy() if name != "close":
            iterators.abandon(machine, owner)
        case str():
            return texts.method(machine, owner, name)
        case PurePosixPath():
            return files.attribute(machine, owner, name)
        case list() | tuple() | set() | frozenset() | dict() if hasattr(owner, name):
            return Native(partial(containers.method, machine, owner, name))
    return MISSING


def lacks(owner: Value, name: str) -> bool:
    """Whether an attribute that `find` doesn't know is surely absent."""
    if isinstance(owner, Instance | Class):
        cls = owner if isinstance(owner, Class) else owner.cls
        is_own = all(isinstance(a, Class) or name_of(a) in EMPTY_BASES for a in cls.ancestry)
        return is_own and name not in _IMPLICIT
    if isinstance(owner, Module):
        return not owner.is_open and name not in _IMPLICIT
    if isinstance(owner, Function | Bound | Native):
        return not hasattr(lacks, name)
    real = Path() if isinstance(owner, PurePosixPath) else owner
    return isinstance(real, (*SCALARS, *CONTAINERS, Path)) and not hasattr(real, name)


def is_foreign(owner: Value) -> bool:
    """Whether it is surely none of the source's own functions, even in a wrapper."""
    if isinstance(owner, Unknown):
        package = owner.origin.partition(".")[0]
        return package in _NEVER_WRAPPING
    return isinstance(owner, External | Applied)


def assign(machine: Machine, owner: Value, name: str, value: Value) -> None:
    for _, each in options_of(owner):
        if isinstance(each, Function | Class) and name not in _USUAL:
            machine.markers.add(name)
        declared = each.cls.find(name) if isinstance(each, Instance) else None
        if isinstance(each, Unknown | External) or name_of(each).endswith("Manager"):
            machine.frameworks.tamper(f"{origin_of(each)}.{name}")
        elif isinstance(declared, Function) and "setter" in declared.attributes:
            machine.call(declared.attributes["setter"], each, value)
        elif isinstance(each, Record):
            write(machine, each.attributes, machine.frameworks.field_name(each, name), value)
        elif isinstance(each, Instance | Class | Module | Function | Bound):
            write(machine, each.attributes, name, value)


def write(machine: Machine, names: Names, name: str, value: Value, is_local: bool = False) -> None:
    """Set a variable or an attribute. A path that left early still has the old value."""
    machine.writes += not is_local
    active, frame = machine.branches.active, machine.frames[-1]
    if active and name in names and value is not MISSING:
        when = [c for c in active[frame.depth if is_local else 0 :] if c.ends_turn]
        when += active[frame.depth :] if frame.returns and not is_local else ()
        if when:  # A local forgets older values, which would pile up with each turn of a loop.
            old = Unknown(name) if isinstance(names[name], Either) and is_local else names[name]
            value = either([(tuple(when), value), (otherwise((when[-1],)), old)])
    machine.branches.assign(names, name, value)


def _of_instance(machine: Machine, instance: Instance, name: str) -> Value:
    if name in instance.attributes:
        return instance.attributes[name]
    if name in ("__class__", "__dict__"):
        return instance.cls if name == "__class__" else instance.attributes
    value = _inherited(machine, instance, instance.cls.lineage, name)
    if value is MISSING and isinstance(instance, Member) and instance.is_scalar:
        return find(machine, instance.value, name)
    fallback = instance.cls.find("__getattr__")
    if value is MISSING and isinstance(fallback, Function) and not name.startswith("__"):
        is_inside = any(frame.function is fallback for frame in machine.frames)
        return MISSING if is_inside else machine.call(fallback, instance, name)
    return value


def _of_class(machine: Machine, cls: Class, name: str) -> Value:
    if not name.startswith("__"):
        return _inherited(machine, cls, cls.lineage, name)
    special: Names = {
        **dict.fromkeys(("__name__", "__qualname__"), cls.attributes.get(name, cls.name)),
        "__annotations__": cls.annotations,
        "__dict__": cls.attributes,
        "__members__": cls.members,
        "__mro__": tuple(cls.ancestry),
        "__subclasses__": Native(cls.subclasses.copy),
    }
    return special[name] if name in special else _inherited(machine, cls, cls.lineage, name)


def _inherited(machine: Machine, receiver: _Object, among: list[Class], name: str) -> Value:
    cls = receiver if isinstance(receiver, Class) else receiver.cls
    for each in among:
        if name in each.attributes:
            return lift(partial(_bound, machine, receiver, name), each.attributes[name])
        is_generated = any(name_of(mark) in instances.DATACLASSES for mark in each.marks)
        if name == "__init__" and is_generated:
            break
    if name == "__new__":
        return Native(lambda *_, **__: machine.frameworks.allocate(cls))
    if (value := machine.frameworks.attribute(receiver, name)) is not MISSING:
        return value
    if name == "__init__" and isinstance(receiver, Instance) and instances.has_fields(cls):
        return Native(partial(instances.initialize, machine, receiver))
    return MISSING


def _bound(machine: Machine, receiver: _Object, name: str, value: Value) -> Value:
    if not isinstance(value, Function) or value.is_marked("builtins.staticmethod"):
        return value
    if value.is_marked("builtins.classmethod") or name == "__init_subclass__":
        return Bound(value, (receiver if isinstance(receiver, Class) else receiver.cls,))
    if isinstance(receiver, Class) or name == "__new__":
        return value
    if not value.is_marked(*_PROPERTIES):
        return Bound(value, (receiver,))
    result = machine.call(value, receiver)
    if value.is_marked("functools.cached_property"):
        receiver.attributes[name] = result
    return result
