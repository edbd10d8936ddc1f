"""Making objects of the source's classes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from . import containers
from .data import lift
from .objects import ENUMS, Class, Function, Instance, is_same, name_of
from .unknowns import Failure, Unknown, likely, setting
from .values import MISSING, SPREAD, Value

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


def create(machine: Machine, cls: Class, /, *args: Value, **keywords: Value) -> Value:
    if cls.inherits(*ENUMS):
        return lift(partial(_member, cls), args[0] if args else None)
    if cls.inherits("typing.TypedDict"):
        return containers.to_dict(machine, *args[:1], **keywords)
    if hook := cls.defines(*_HOOKS):
        machine.lose(f"{cls.name}.{hook} is not followed")
    if isinstance(new := cls.find("__new__"), Function):
        instance = machine.call(new, cls, *args, keywords=keywords)
    else:
        instance = machine.frameworks.allocate(cls)
    if isinstance(instance, Instance):
        machine.call(machine.attribute(instance, "__init__"), *args, keywords=keywords)
    return instance


def initialize(machine: Machine, instance: Instance, /, *args: Value, **keywords: Value) -> None:
    """The `__init__` that a dataclass or a model is given."""
    cls, names = instance.cls, field_names(instance.cls)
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
            value = setting(name, value) if is_configurable else value
        if (is_validated or _is_coerced(cls, name, value)) and not is_configurable:
            value = likely(value, f"{name} passes validation", f"it changes {name}", "a validator")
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


def replace(machine: Machine, old: Value, /, **changes: Value) -> Value:
    """`dataclasses.replace`."""
    if not isinstance(old, Instance):
        return Unknown("dataclasses.replace(...)")
    kept = {name: machine.attribute(old, name) for name in field_names(old.cls)}
    return machine.call(old.cls, keywords=kept | changes)


def _default(machine: Machine, declared: Value, name: str) -> Value:
    if name_of(declared) in FIELDS:
        if factory := declared.attributes.get("default_factory"):
            return machine.call(factory)
        declared = declared.argument(0, "default")
    return Unknown(name) if declared is MISSING or declared is ... else declared


def _member(cls: Class, value: Value) -> Value:
    found = (m for m in cls.members.values() if m is value or is_same(m.value, value))
    origin = f"{cls.name}(...)"
    is_closed = isinstance(value, str | int) and not cls.defines("_missing_")
    return next(found, Failure(origin, error=ValueError) if is_closed else Unknown(origin))
