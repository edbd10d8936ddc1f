"""Making objects of the source's classes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import containers
from .data import lift
from .definitions import ENUMS
from .values import (
    MISSING,
    SPREAD,
    Class,
    Condition,
    Failure,
    Function,
    Instance,
    Names,
    Unknown,
    Value,
    either,
    is_same,
    name_of,
)

if TYPE_CHECKING:
    from .machine import Machine

DATACLASSES = ("dataclasses.dataclass", "pydantic.dataclass")
MODELS = ("pydantic.BaseModel", "pydantic.BaseSettings", "pydantic.RootModel")
FIELDS = ("pydantic.Field", "pydantic.PrivateAttr", "dataclasses.field")
_HOOKS = ("__get__", "__getattribute__", "__set__", "__set_name__", "__setattr__", "__iadd__")
_NUMBERS = ("builtins.bool", "builtins.float", "builtins.int")
_VALIDATORS = ("pydantic.field_validator", "pydantic.model_validator")


def is_dataclass(cls: Class) -> bool:
    return any(name_of(mark) in DATACLASSES for each in cls.lineage for mark in each.marks)


def has_fields(cls: Class) -> bool:
    return is_dataclass(cls) or cls.inherits(*MODELS, "typing.NamedTuple")


def field_names(cls: Class) -> list[str]:
    return list({name: None for each in reversed(cls.lineage) for name in each.annotations})


def create(machine: Machine, cls: Class, args: list[Value], keywords: Names) -> Value:
    if cls.inherits(*ENUMS):
        return lift(lambda value: _member(cls, value), args[0] if args else None)
    if cls.inherits("typing.TypedDict"):
        result = machine.branches.born({})
        for source in (*args, keywords):
            containers.update(machine, result, source)
        return result
    if hook := next((name for name in _HOOKS if cls.find(name) is not MISSING), None):
        machine.gap(f"{cls.name}.{hook} is not followed; whatever it registers is missing")
    if isinstance(new := cls.find("__new__"), Function):
        instance = machine.call(new, cls, *args, keywords=keywords)
    else:
        instance = machine.frameworks.allocate(cls)
    if isinstance(instance, Instance):
        machine.call(machine.attribute(instance, "__init__"), *args, keywords=keywords)
    return instance


def initialize(machine: Machine, instance: Instance, args: list[Value], keywords: Names) -> None:
    """The `__init__` that a dataclass or a model is given."""
    cls = instance.cls
    names = field_names(cls)
    given = dict(zip(names, args, strict=False)) | keywords
    is_configurable = SPREAD in keywords or cls.inherits("pydantic.BaseSettings")
    methods = (v for each in cls.lineage for v in each.attributes.values() if type(v) is Function)
    is_validated = any(method.is_marked(*_VALIDATORS) for method in methods)
    for name in names:
        declared = cls.find(name)
        alias = declared.attributes.get("alias") if name_of(declared) in FIELDS else None
        value = given.get(name, given.get(alias, MISSING) if isinstance(alias, str) else MISSING)
        if value is MISSING:
            value = _default(machine, declared, name)
            value = machine.setting(name, value) if is_configurable else value
        if (is_validated or _is_coerced(cls, name, value)) and not is_configurable:
            kept, changed = Condition.pair(f"{name} passes validation", f"it changes {name}", True)
            value = either([((kept,), value), ((changed,), Unknown("a validator"))])
        instance.attributes[name] = value
    for hook, extra in (("__post_init__", ()), ("model_post_init", (None,))):
        if isinstance(function := cls.find(hook), Function):
            machine.call(function, instance, *extra)


def _is_coerced(cls: Class, name: str, value: Value) -> bool:
    """Whether pydantic may turn what it is given for a field into something else."""
    hint = next(each.annotations[name] for each in cls.lineage if name in each.annotations)
    config = cls.find("model_config")
    edits_text = isinstance(config, dict) and any(str(key).startswith("str_") for key in config)
    converts = edits_text or isinstance(hint, Class) or name_of(hint) in _NUMBERS
    return cls.inherits(*MODELS) and isinstance(value, str | dict) and converts


def replace(machine: Machine, instance: Value, /, **changes: Value) -> Value:
    """`dataclasses.replace`."""

    def remake(old: Value) -> Value:
        if not isinstance(old, Instance):
            return Unknown("dataclasses.replace(...)")
        kept = {name: machine.attribute(old, name) for name in field_names(old.cls)}
        return machine.call(old.cls, keywords=kept | changes)

    return lift(remake, instance)


def _default(machine: Machine, declared: Value, name: str) -> Value:
    if name_of(declared) in FIELDS:
        if factory := declared.attributes.get("default_factory"):
            return machine.call(factory)
        declared = declared.argument(0, "default")
    return Unknown(name) if declared is MISSING or declared is ... else declared


def _member(cls: Class, value: Value) -> Value:
    found = (m for m in cls.members.values() if m is value or is_same(m.value, value))
    origin = f"{cls.name}(...)"
    is_closed = isinstance(value, str | int) and cls.find("_missing_") is MISSING
    return next(found, Failure(origin, error=ValueError) if is_closed else Unknown(origin))
