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
from typing import Annotated, Any

import pydantic
import typing_extensions
from pydantic.fields import FieldInfo

from ..evaluator.data import plain
from ..evaluator.instances import MODELS, is_dataclass
from ..evaluator.objects import EMPTY_BASES, ENUMS, Applied, Class, Function, Record, name_of
from ..evaluator.unknowns import Unknown, likeliest, origin_of
from ..evaluator.values import MISSING, Names
from . import catalog, fields
from .building import Builder, Site, type_variables

_KNOWN_BASES = {*MODELS, *ENUMS, *EMPTY_BASES, "typing.NamedTuple", "typing.TypedDict"}
SCHEMA_HOOKS = ("__get_pydantic_core_schema__", "__get_pydantic_json_schema__")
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


def rebuild(builder: Builder, cls: Class, args: tuple[Any, ...], site: Site) -> Any:
    outside = [base for base in cls.ancestry if not isinstance(base, Class)]
    known = [catalog.TYPES.get(name_of(base)) for base in outside]
    for marker in (catalog.Injected, catalog.ToolResult):
        if marker in known:
            return marker
    for base, real in zip(outside, known, strict=True):
        if real is None and name_of(base) not in _KNOWN_BASES:
            return builder.unknown(site, f"{cls.name} derives from {origin_of(base)}")
    if cls.defines(*SCHEMA_HOOKS):
        return builder.unknown(site, f"{cls.name} writes its own schema")
    if hook := cls.defines(*_UNFOLLOWED_HOOKS):
        builder.gap(site, f"what {hook} does to {cls.name} is left out")
    if doubt := next((mark for mark in cls.marks if isinstance(mark, Unknown)), None):
        builder.gap(site, f"@{doubt.origin} is assumed to leave {cls.name} as it is")
    name = f"{cls.name}[{', '.join(map(_type_name, args))}]"[:200] if args else cls.name
    build = _Counterpart(builder, cls, name).build
    return builder.once((cls, repr(args)), name, partial(build, args, site))


class _Counterpart:
    """Builds the real class for one class of the source."""

    def __init__(self, builder: Builder, cls: Class, name: str) -> None:
        self._builder, self._cls, self._name = builder, cls, name
        self._sites: dict[Class, Site] = {}
        doc = cls.attributes.get("__doc__")
        self._doc, self._module = doc if isinstance(doc, str) else None, cls.scope.module.name

    def build(self, args: tuple[Any, ...], site: Site) -> Any:
        cls = self._cls
        outside = (catalog.TYPES.get(name_of(base)) for base in cls.ancestry)
        models = [k for k in outside if isinstance(k, type) and issubclass(k, pydantic.BaseModel)]
        is_model = bool(models) or cls.inherits(*MODELS)
        self._place(cls, args, site.but(owner=(cls, args), in_model=site.in_model or is_model))
        if is_model:
            return self._model(max(models, key=lambda k: len(k.mro()), default=pydantic.BaseModel))
        if cls.inherits(*ENUMS):
            make: Any = enum.Enum
            real = make(cls.name, {n: fields.exactly(m.value) for n, m in cls.members.items()})
        elif cls.inherits("typing.TypedDict"):
            real = self._typed_dict()
        else:
            real = self._dataclass() if is_dataclass(cls) else self._plain()
        for key, value in self._stubs().items():
            setattr(real, key, value)
        if config := self._config():
            real.__pydantic_config__ = config
        return real

    def _place(self, cls: Class, args: Any, site: Site) -> None:
        """Work out what the type variables of a class, and of each of its bases, stand for."""
        generic = [base for base in cls.bases if name_of(base) == "typing.Generic"] or cls.bases
        variables = dict.fromkeys(v for base in generic for v in type_variables(base))
        site = site.but(place=cls.place, subject=cls.name, scope=cls.scope)
        site = self._sites[cls] = site.but(bindings=dict(zip(variables, args, strict=False)))
        for base in cls.bases:
            parent, given = (base.origin, base.args) if isinstance(base, Applied) else (base, ())
            if isinstance(parent, Class) and parent not in self._sites:
                self._place(parent, [self._builder.type(arg, site) for arg in given], site)

    def _declared(self) -> Iterator[tuple[str, Class, Any, Site]]:
        """Each field's name, the class that declares it last, its real type and where it stands."""
        owners = {name: each for each in reversed(self._cls.lineage) for name in each.annotations}
        for name, owner in owners.items():
            place = owner.field_places.get(name, owner.place)
            site = self._sites[owner].but(place=place, subject=f"{owner.name}.{name}")
            if name == "__pydantic_extra__":
                self._builder.gap(site, "the type of extra fields is left out")
            if name == "model_config" or (name[:1] == "_" and self._cls.inherits(*MODELS)):
                continue
            hint, site = self._builder.resolve(owner.annotations[name], site)
            is_constant = name_of(hint) == "typing.Final" and name in owner.attributes
            if name_of(hint) not in ("typing.ClassVar", "dataclasses.KW_ONLY") and not is_constant:
                yield name, owner, self._builder.type(hint, site), site

    def _model(self, base: Any) -> Any:
        cls, hints, body = self._cls, dict[str, Any](), self._stubs()
        for field, owner, real, site in self._declared():
            hints[field] = real
            if field in owner.attributes:
                body[field] = fields.default(self._builder, owner.attributes[field], site)
        for owner, root in ((each, parent) for each in cls.lineage for parent in each.bases):
            if isinstance(root, Applied) and name_of(root) == "pydantic.RootModel":
                hints.setdefault("root", self._builder.type(root.args[0], self._sites[owner]))
        base = pydantic.RootModel if cls.inherits("pydantic.RootModel") else base
        config = {"extra": "forbid"} if cls.inherits("pydantic.BaseSettings") else {}
        body["model_config"] = {**config, **self._config(), "defer_build": True}
        return type(base)(self._name, (base,), body | {"__annotations__": hints})

    def _typed_dict(self) -> Any:
        keys = {}
        for key, owner, real, _ in self._declared():
            is_optional = owner.keywords.get("total") is False and not _is_qualified(real)
            keys[key] = typing_extensions.NotRequired[real] if is_optional else real
        make: Any = typing_extensions.TypedDict
        return make(self._name, keys)

    def _dataclass(self) -> Any:
        made = []
        for field, owner, real, site in self._declared():
            value, options = likeliest(self._cls.find(field)), dict[str, Any]()
            if isinstance(value, Record) and value.name == "dataclasses.field":
                options = {"init": value.attributes.get("init") is not False}
                if "default_factory" in value.attributes:
                    options["default_factory"] = fields.no_default
                value = value.attributes.get("default", MISSING)
            default = fields.default(self._builder, value, site)
            if isinstance(default, FieldInfo) and default.default_factory is fields.no_default:
                real, options["default_factory"] = Annotated[real, default], fields.no_default
            elif default is not MISSING:
                is_mutable = isinstance(default, list | dict | set)
                options["default"] = pydantic.Field(default) if is_mutable else default
            if is_dataclass(owner):
                made.append((field, real, dataclasses.field(**options)))
        real = dataclasses.make_dataclass(self._cls.name, made, kw_only=True)
        real.__name__ = real.__qualname__ = self._name
        return real

    def _plain(self) -> Any:
        cls, hints, defaults = self._cls, {}, {}
        for field, _, real, site in self._declared():
            hints[field] = real
            if cls.defines(field):
                defaults[field] = fields.default(self._builder, cls.find(field), site)
        if cls.inherits("typing.NamedTuple"):
            make: Any = typing.NamedTuple
            real = make(cls.name, list(hints.items()))
            real._field_defaults = defaults
            return real
        names = (name for name in map(name_of, cls.ancestry) if name.startswith("builtins."))
        bases = tuple(catalog.TYPES[name] for name in names if name in catalog.TYPES)
        return type(self._name, bases[:1], {"__annotations__": hints, **defaults})

    def _config(self) -> dict[str, Any]:
        settings, site = _settings(self._cls), self._sites[self._cls]
        given = {key: value for key, value in settings.items() if key in _SETTINGS}
        if given.pop("use_attribute_docstrings", None):
            self._builder.gap(site, "the docstrings of its fields are left out")
        config = fields.options(self._builder, given, site)
        if (generator := settings.get("alias_generator")) is not None:
            config["alias_generator"] = lambda n: plain(self._builder.machine.call(generator, n))
        return config

    def _stubs(self) -> dict[str, Any]:
        """Its docstring and module, and stubs of the methods that change its schema."""
        stubs: dict[str, Any] = {"__doc__": self._doc, "__module__": self._module}
        owners = {name: each for each in reversed(self._cls.lineage) for name in each.attributes}
        for name, owner in owners.items():
            method = owner.attributes[name]
            for mark in method.marks if isinstance(method, Function) else ():
                if (kind := name_of(mark).removeprefix("pydantic.")) not in _STUBS:
                    continue
                site = self._sites[owner].but(place=method.place, subject=f"{owner.name}.{name}")
                result = {} if kind == "field_validator" else fields.return_type(method)
                options = fields.options(self._builder, result | mark.attributes, site)
                names = fields.exactly(mark.args) if kind.startswith("field_") else ()
                options |= {"check_fields": False} if names else {}
                stub = _STUBS[kind](method.attributes["__doc__"])
                stubs[name] = getattr(pydantic, kind)(*names, **options)(stub)
        return stubs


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


def _is_qualified(real: Any) -> bool:
    origin = typing.get_origin(real)
    if origin in (Annotated, typing_extensions.ReadOnly):
        return _is_qualified(typing.get_args(real)[0])
    return origin in _QUALIFIERS


def _type_name(real: Any) -> str:
    args = typing.get_args(real)
    name = str(getattr(real, "__name__", "Union" if args else real))
    if typing.get_origin(real) is Annotated:
        return _type_name(args[0])
    return f"{name}[{', '.join(map(_type_name, args))}]" if args else name
