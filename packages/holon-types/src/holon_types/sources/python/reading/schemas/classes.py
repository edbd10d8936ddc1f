"""Real counterparts of the source's models, dataclasses, TypedDicts and enums.

Each is built flat, with what it inherits and with its type variables filled in, so that a base
may refer to its own subclasses.
"""

from __future__ import annotations

import dataclasses
import enum
import typing
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pydantic
import typing_extensions
from pydantic.fields import FieldInfo

from ..evaluator import instances
from ..evaluator.data import NotPlain
from ..evaluator.definitions import ENUMS
from ..evaluator.values import (
    MISSING,
    Applied,
    Class,
    External,
    Function,
    Names,
    Record,
    Unknown,
    Value,
    likeliest,
    name_of,
    origin_of,
)
from . import catalog, fields
from .building import Builder, Site, type_variables

_Sites = dict[Class, Site]

_KNOWN_BASES = {
    *instances.MODELS,
    *ENUMS,
    *("abc.ABC", "typing.Generic", "typing.NamedTuple", "typing.Protocol", "typing.TypedDict"),
}
_SCHEMA_HOOKS = ("__get_pydantic_core_schema__", "__get_pydantic_json_schema__")
_UNFOLLOWED_HOOKS = ("__pydantic_init_subclass__", "__pydantic_on_complete__")
_SETTINGS = {*pydantic.ConfigDict.__annotations__} - {
    *("alias_generator", "field_title_generator", "ignored_types", "model_title_generator")
}
_STUBS: dict[str, Callable[[str | None], Any]] = {
    "computed_field": lambda doc: property(lambda self: None, doc=doc),
    "field_serializer": lambda doc: lambda self, value, handler_or_info: None,
    "field_validator": lambda doc: classmethod(lambda cls, value, handler_or_info: value),
    "model_serializer": lambda doc: lambda self, handler_or_info: None,
}
_QUALIFIERS = (typing_extensions.Required, typing_extensions.NotRequired)


def has_own_schema(cls: Class) -> bool:
    return any(cls.find(hook) is not MISSING for hook in _SCHEMA_HOOKS)


def rebuild(builder: Builder, cls: Class, args: tuple[Any, ...], site: Site) -> Any:
    outside = [base for base in cls.ancestry if not isinstance(base, Class)]
    known = [catalog.TYPES.get(name_of(base)) for base in outside]
    for marker in (catalog.Injected, catalog.ToolResult):
        if marker in known:
            return marker
    for base, real in zip(outside, known, strict=True):
        if real is None and name_of(base) not in _KNOWN_BASES:
            return builder.unknown(site, f"{cls.name} derives from {origin_of(base)}")
    if has_own_schema(cls):
        return builder.unknown(site, f"{cls.name} writes its own schema")
    if hook := next((name for name in _UNFOLLOWED_HOOKS if cls.find(name) is not MISSING), None):
        builder.gap(site, f"what {hook} does to {cls.name} is left out")
    if doubt := next((mark for mark in cls.marks if isinstance(mark, Unknown)), None):
        builder.gap(site, f"@{doubt.origin} is assumed to leave {cls.name} as it is")
    name = f"{cls.name}[{', '.join(map(_type_name, args))}]"[:200] if args else cls.name

    def build() -> Any:
        is_model = any(isinstance(k, type) and issubclass(k, pydantic.BaseModel) for k in known)
        is_model |= cls.inherits(*instances.MODELS)
        sites: _Sites = {}
        _place(
            builder,
            cls,
            args,
            site.but(owner=(cls, args), in_model=site.in_model or is_model),
            sites,
        )
        if cls.inherits(*ENUMS):
            return _enum(cls)
        if is_model:
            return _model(builder, cls, name, sites)
        if cls.inherits("typing.TypedDict"):
            return _typed_dict(builder, cls, name, sites)
        if instances.is_dataclass(cls):
            return _dataclass(builder, cls, name, sites)
        return _plain(builder, cls, name, sites)

    return builder.once((cls, repr(args)), name, build)


def _place(builder: Builder, cls: Class, args: Any, site: Site, sites: _Sites) -> None:
    """Work out what the type variables of a class, and of each of its bases, stand for."""
    generic = [base for base in cls.bases if name_of(base) == "typing.Generic"] or cls.bases
    variables = dict.fromkeys(v for base in generic for v in type_variables(base))
    bindings = dict(zip(variables, args, strict=False))
    site = sites[cls] = site.but(
        place=cls.place, subject=cls.name, scope=cls.scope, bindings=bindings
    )
    for base in cls.bases:
        parent, given = (base.origin, base.args) if isinstance(base, Applied) else (base, ())
        if isinstance(parent, Class) and parent not in sites:
            _place(builder, parent, [builder.type(arg, site) for arg in given], site, sites)


def _declared(
    builder: Builder, cls: Class, sites: _Sites
) -> Iterator[tuple[str, Class, Any, Site]]:
    """Each field's name, the class that declares it last, its real type and where it stands."""
    owners = {name: each for each in reversed(cls.lineage) for name in each.annotations}
    for name, owner in owners.items():
        place = owner.field_places.get(name, owner.place)
        site = sites[owner].but(place=place, subject=f"{owner.name}.{name}")
        is_private = name.startswith("_") and cls.inherits(*instances.MODELS)
        if name == "__pydantic_extra__":
            builder.gap(site, "the type of extra fields is left out")
        if is_private or name == "model_config":
            continue
        annotation, site = builder.resolve(owner.annotations[name], site)
        is_constant = name_of(annotation) == "typing.Final" and name in owner.attributes
        if name_of(annotation) in ("typing.ClassVar", "dataclasses.KW_ONLY") or is_constant:
            continue
        yield name, owner, builder.type(annotation, site), site


def _enum(cls: Class) -> Any:
    values = {name: fields.exactly(member.value) for name, member in cls.members.items()}
    make: Callable[..., Any] = enum.Enum
    real = make(cls.name, values, module=cls.scope.module.name)
    real.__doc__ = _identity(cls)["__doc__"]
    return real


def _model(builder: Builder, cls: Class, name: str, sites: _Sites) -> Any:
    settings = _settings(cls)
    annotations: dict[str, Any] = {}
    body = _identity(cls) | {"__annotations__": annotations}
    for field, owner, real, site in _declared(builder, cls, sites):
        annotations[field] = real
        if field in owner.attributes:
            body[field] = fields.default(builder, owner.attributes[field], site)
    body |= _stubs(builder, cls, sites)
    body["model_config"] = {**_config(builder, settings, sites[cls]), "defer_build": True}

    outside = (catalog.TYPES.get(name_of(base)) for base in cls.ancestry)
    models = [k for k in outside if isinstance(k, type) and issubclass(k, pydantic.BaseModel)]
    base: Any = next((k for k in models if k is not pydantic.BaseModel), pydantic.BaseModel)
    if cls.inherits("pydantic.RootModel"):
        base = pydantic.RootModel
        for owner in cls.lineage:
            for root in owner.bases:
                if isinstance(root, Applied) and name_of(root) == "pydantic.RootModel":
                    annotations.setdefault("root", builder.type(root.args[0], sites[owner]))
    elif cls.inherits("pydantic.BaseSettings"):
        body["model_config"].setdefault("extra", "forbid")
    return type(base)(name, (base,), body)


def _settings(cls: Class) -> Names:
    settings: Names = {}
    for each in reversed(cls.lineage):
        declared = likeliest(each.attributes.get("model_config", {}))
        older = each.attributes.get("Config")
        settings |= older.attributes if isinstance(older, Class) else {}
        settings |= declared if isinstance(declared, dict) else {"extra": declared}
        settings |= likeliest(each.attributes.get("__pydantic_config__")) or {}
        settings |= each.keywords
        for mark in each.marks:
            if isinstance(mark, Record) and mark.name.startswith("pydantic."):
                given = mark.attributes.get("config", mark.args[0] if mark.args else None)
                settings |= given if isinstance(given, dict) else mark.attributes
    return settings


def _config(builder: Builder, settings: Names, site: Site) -> dict[str, Any]:
    given = {key: value for key, value in settings.items() if key in _SETTINGS}
    if given.pop("use_attribute_docstrings", None):
        builder.gap(site, "the docstrings of its fields are left out")
    config = fields.options(builder, given, site)
    if (generator := settings.get("alias_generator")) is not None:
        config["alias_generator"] = partial(_alias, builder, generator)
    return config


def _alias(builder: Builder, generator: Value, name: str) -> str:
    if not isinstance(alias := builder.machine.call(generator, name), str):
        raise NotPlain(Unknown("an alias generator"))
    return alias


def _stubs(builder: Builder, cls: Class, sites: _Sites) -> dict[str, Any]:
    """Stubs of the methods that change a model's schema."""
    stubs: dict[str, Any] = {}
    methods = {n: (each, v) for each in reversed(cls.lineage) for n, v in each.attributes.items()}
    for name, (owner, method) in methods.items():
        marks = method.marks if isinstance(method, Function) else ()
        for mark in marks:
            kind = name_of(mark).removeprefix("pydantic.")
            if kind not in _STUBS:
                continue
            site = sites[owner].but(place=method.place, subject=f"{owner.name}.{name}")
            given = dict(mark.attributes)
            hint = method.attributes["__annotations__"].get("return", MISSING)
            if hint is not MISSING and kind != "field_validator":
                given.setdefault("return_type", hint)
            options = fields.options(builder, given, site)
            names = fields.exactly(mark.args) if kind.startswith("field_") else ()
            options |= {"check_fields": False} if names else {}
            stub = _STUBS[kind](method.attributes["__doc__"])
            stubs[name] = getattr(pydantic, kind)(*names, **options)(stub)
    return stubs


def _typed_dict(builder: Builder, cls: Class, name: str, sites: _Sites) -> Any:
    keys = {}
    for key, owner, real, _ in _declared(builder, cls, sites):
        is_optional = owner.keywords.get("total") is False and not _is_qualified(real)
        keys[key] = typing_extensions.NotRequired[real] if is_optional else real
    make: Any = typing_extensions.TypedDict
    return _finish(builder, make(name, keys), cls, sites)


def _is_qualified(real: Any) -> bool:
    origin = typing.get_origin(real)
    if origin in (typing.Annotated, typing_extensions.ReadOnly):
        return _is_qualified(typing.get_args(real)[0])
    return origin in _QUALIFIERS


def _dataclass(builder: Builder, cls: Class, name: str, sites: _Sites) -> Any:
    made = []
    for field, owner, real, site in _declared(builder, cls, sites):
        if not instances.is_dataclass(owner):
            continue
        value = likeliest(cls.find(field))
        options: dict[str, Any] = {}
        if isinstance(value, Record) and value.name == "dataclasses.field":
            options = {"init": value.attributes.get("init") is not False}
            if "default_factory" in value.attributes:
                options["default_factory"] = fields.no_default
            value = value.attributes.get("default", MISSING)
        if value is not MISSING:
            default = fields.default(builder, value, site)
            is_mutable = isinstance(default, list | dict | set)
            options["default"] = pydantic.Field(default) if is_mutable else default
            if isinstance(default, FieldInfo) and default.default_factory is fields.no_default:
                real, options = (
                    typing.Annotated[real, default],
                    {"default_factory": fields.no_default},
                )
        made.append((field, real, dataclasses.field(**options)))
    real = dataclasses.make_dataclass(cls.name, made, kw_only=True)
    real.__name__ = real.__qualname__ = name
    return _finish(builder, real, cls, sites)


def _plain(builder: Builder, cls: Class, name: str, sites: _Sites) -> Any:
    declared = list(_declared(builder, cls, sites))
    annotations = {field: real for field, _, real, _ in declared}
    defaults = {
        field: fields.default(builder, cls.find(field), site)
        for field, _, _, site in declared
        if cls.find(field) is not MISSING
    }
    if cls.inherits("typing.NamedTuple"):
        make: Callable[..., Any] = typing.NamedTuple
        real = make(cls.name, list(annotations.items()))
        real._field_defaults = defaults
        return real
    builtin = (b for b in cls.ancestry if isinstance(b, External) and b.name in catalog.TYPES)
    bases = tuple(catalog.TYPES[base.name] for base in builtin if base.path.startswith("builtins."))
    return type(name, bases[:1], {**_identity(cls), "__annotations__": annotations, **defaults})


def _finish(builder: Builder, real: Any, cls: Class, sites: _Sites) -> Any:
    for key, value in (_identity(cls) | _stubs(builder, cls, sites)).items():
        setattr(real, key, value)
    if config := _config(builder, _settings(cls), sites[cls]):
        real.__pydantic_config__ = config
    return real


def _identity(cls: Class) -> dict[str, Any]:
    doc = cls.attributes.get("__doc__")
    return {"__module__": cls.scope.module.name, "__doc__": doc if isinstance(doc, str) else None}


def _type_name(real: Any) -> str:
    args = typing.get_args(real)
    name = str(getattr(real, "__name__", "Union" if args else real))
    if typing.get_origin(real) is typing.Annotated:
        return _type_name(args[0])
    return f"{name}[{', '.join(map(_type_name, args))}]" if args else name
