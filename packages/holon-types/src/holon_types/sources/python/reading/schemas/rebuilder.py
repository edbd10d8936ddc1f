"""Turning an evaluated annotation into a real type."""

from __future__ import annotations

import ast
import dataclasses
import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Union

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema
from typing_extensions import TypeAliasType

from ..evaluator.data import NotPlain
from ..evaluator.machine import Machine
from ..evaluator.values import (
    MISSING,
    Applied,
    Class,
    Deferred,
    Either,
    External,
    Gap,
    Instance,
    Member,
    Place,
    Record,
    Scope,
    Unknown,
    Value,
    name_of,
    origin_of,
)
from ..parsing import parse_annotation
from . import catalog, classes, fields

_TRANSPARENT = ("typing.Final", "dataclasses.InitVar")
_MAX_DEPTH = 80


@dataclass(frozen=True)
class Site:
    """Where an annotation stands."""

    place: Place
    subject: str
    """What it describes, for messages: `Order.total`."""
    scope: Scope | None = None
    bindings: dict[Record, Any] = field(default_factory=dict)
    """The real type of each type variable."""
    owner: tuple[Class, tuple[Any, ...]] | None = None
    """What `Self` means: a class and its type arguments."""
    in_model: bool = False
    """Inside a pydantic model, any type is known to have a schema."""

    def but(self, **changes: Any) -> Site:
        return dataclasses.replace(self, **changes)


class Rebuilder:
    """Builds the types of one signature or model, noting what it could not know."""

    def __init__(self, machine: Machine, *, text_describes: bool = False) -> None:
        self.machine = machine
        self.gaps: list[Gap] = []
        self.may_lack_schema = False
        """Set once an unknown type was met outside any model."""
        self._text_describes = text_describes
        self._built: dict[object, Any] = {}
        self._open: list[object] = []
        self._recursive: set[object] = set()
        self._depth = 0

    def gap(self, site: Site, text: str) -> None:
        self.gaps.append(Gap(site.place, f"{site.subject}: {text}"))

    def unknown(self, site: Site, cause: str) -> Any:
        self.gap(site, f"{cause}, so any value is accepted there")
        self.may_lack_schema |= not site.in_model
        return Any

    def type(self, value: Value, site: Site) -> Any:
        self.machine.budget.spend()
        if self._depth > _MAX_DEPTH:
            return self.unknown(site, "its type is nested too deeply")
        self._depth += 1
        try:
            return self._type(value, site)
        except NotPlain as error:
            return self.unknown(site, f"its type depends on {error.origin}")
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            return self.unknown(site, f"its type can't be rebuilt ({first_line(error)})")
        finally:
            self._depth -= 1

    def resolve(self, value: Value, site: Site) -> tuple[Value, Site]:
        """Evaluate an annotation that is quoted or was put off."""
        for _ in range(8):
            if isinstance(value, str) and site.scope:
                node = parse_annotation(value)
                value = Deferred(node, site.scope) if node else Unknown(repr(value[:60]))
            if not isinstance(value, Deferred):
                return value, site
            site, value = site.but(scope=value.scope), self._evaluate(value)
        return Unknown("a name that refers to itself"), site

    def once(self, key: object, name: str, build: Callable[[], Any]) -> Any:
        """Build a named type once. Where it refers to itself, a stand-in points at the result."""
        if key in self._open:
            self._recursive.add(key)
            return _stand_in(name, lambda: self._built.get(key, Any))
        if key not in self._built:
            self._open.append(key)
            try:
                self._built[key] = build()
            finally:
                self._open.pop()
        return self._built[key]

    def _evaluate(self, deferred: Deferred) -> Value:
        scope, machine = deferred.scope, self.machine
        if scope.owner:
            # A field's default must not hide a type of the same name, as in `date: date = None`.
            names = {k: v for k, v in scope.names.items() if k not in scope.owner.annotations}
            types = {k: v for k, v in names.items() if isinstance(v, Class | Applied | Record)}
            scope = Scope(scope.module, scope.parent, types)
        undefined = machine.undefined_names
        value = machine.evaluate(deferred.node, scope)
        if machine.undefined_names == undefined:
            return value
        # `model_rebuild` lets a model name classes that its own module never imports.
        wanted = {node.id for node in ast.walk(deferred.node) if isinstance(node, ast.Name)}
        missing = {n for n in wanted if isinstance(machine.evaluate(ast.Name(n), scope), Unknown)}
        found: dict[str, set[Class]] = {name: set() for name in missing}
        for module in machine.importer.modules.values():
            for name in missing:
                if isinstance(cls := module.attributes.get(name), Class):
                    found[name].add(cls)
        unique = {name: each.pop() for name, each in found.items() if len(each) == 1}
        return machine.evaluate(deferred.node, Scope(scope.module, scope, unique))

    def _type(self, value: Value, site: Site) -> Any:
        value, site = self.resolve(value, site)
        match value:
            case None:
                return None
            case External(name="typing.Self") if site.owner:
                return classes.rebuild(self, *site.owner, site)
            case External(name=name) if name in catalog.TYPES:
                return catalog.TYPES[name]
            case Class():
                return classes.rebuild(self, value, (), site)
            case Applied():
                return self._maybe_recursive(value, site)
            case Record():
                return self._made_type(value, site)
            case Either(options=options) if all(not isinstance(v, Unknown) for _, v in options):
                kinds = [self.type(option, site) for _, option in options]
                if catalog.Injected in kinds:
                    return catalog.Injected
                self.gap(site, f"its type depends on {origin_of(value)}, so each is accepted")
                return Union[tuple(kinds)]  # noqa: UP007
        return self.unknown(site, f"the type {origin_of(value)} is not defined in the source")

    def _applied(self, value: Applied, site: Site) -> Any:
        origin, name = value.origin, name_of(value.origin)
        if isinstance(origin, Applied):
            given = [self.type(arg, site) for arg in value.args]
            bindings = dict(zip(type_variables(origin), given, strict=False))
            return self._type(origin, site.but(bindings=bindings))
        if name == "typing.Literal":
            return Literal[tuple(self._literals(value.args, site))]
        if name == "typing.Annotated":
            return self._annotated(value.args[0], value.args[1:], site)
        if name in _TRANSPARENT:
            return self._type(value.args[0], site)
        if catalog.TYPES.get(name) is catalog.Injected:
            return catalog.Injected
        if not isinstance(origin, Class | Record) and name not in catalog.TYPES:
            return self._type(origin, site)
        args = tuple(... if arg is ... else self.type(arg, site) for arg in value.args)
        if isinstance(origin, Class):
            return classes.rebuild(self, origin, args, site)
        if isinstance(origin, Record):
            return self._made_type(origin, site, args)
        return catalog.TYPES[name][args[0] if len(args) == 1 else args]

    def _maybe_recursive(self, value: Applied, site: Site) -> Any:
        """An alias such as `Json = int | list["Json"]` needs a name to refer to itself by."""
        key = (value, repr([*site.bindings.values()]), site.subject)

        def build() -> Any:
            real = self._applied(value, site.but(scope=value.scope))
            return alias("Recursive", real) if key in self._recursive else real

        return self.once(key, "Recursive", build)

    def _literals(self, args: tuple[Value, ...], site: Site) -> list[Any]:
        values = []
        for arg in args:
            if isinstance(arg, Applied) and name_of(arg) == "typing.Literal":
                values += self._literals(arg.args, site)
            elif isinstance(arg, Member):
                real = self._type(arg.cls, site)
                is_enum = isinstance(real, enum.EnumMeta)
                values.append(real[arg.attributes["name"]] if is_enum else fields.exactly(arg))
            else:
                values.append(fields.exactly(arg))
        return values

    def _annotated(self, base: Value, extras: tuple[Value, ...], site: Site) -> Any:
        if any(name_of(extra) == "mcp.Resolve" or fields.is_dependency(extra) for extra in extras):
            return catalog.Injected
        schema_is_given = any(name_of(extra) == "pydantic.WithJsonSchema" for extra in extras)
        is_outside = isinstance(base, External) and base.name not in catalog.TYPES
        real = Any if schema_is_given and is_outside else self.type(base, site)
        metadata = []
        for extra in extras:
            if isinstance(extra, Class | Applied) or name_of(extra).startswith("builtins."):
                metadata.append(self.type(extra, site))
            elif isinstance(extra, Instance) and classes.has_own_schema(extra.cls):
                return self.unknown(site, f"{extra.cls.name} writes its own schema")
            elif isinstance(extra, str) and self._text_describes and len(extras) == 1:
                metadata.append(fields.described(extra))
            elif (item := fields.metadata(self, extra, site)) is not MISSING:
                metadata.append(item)
        return Annotated[(real, *metadata)] if metadata else real

    def _made_type(self, record: Record, site: Site, args: tuple[Any, ...] = ()) -> Any:
        if record.name == "typing.TypeVar":
            if record in site.bindings:
                return site.bindings[record]
            limit = record.attributes.get("default", record.attributes.get("bound"))
            allowed = record.args[1:] if limit is None else (limit,)
            kinds = tuple(self.type(each, site) for each in allowed)
            return Union[kinds] if kinds else Any  # noqa: UP007
        if record.name == "typing.NewType":
            return self._type(record.argument(1, "tp"), site)
        if record.name == "typing.TypeAliasType":
            name = str(record.argument(0, "name"))
            bindings = dict(zip(record.attributes.get("type_params", ()), args, strict=False))
            inner = site.but(bindings=bindings)
            return self.once(
                (record, repr(args)),
                name,
                lambda: alias(name, self.type(record.argument(1, "value"), inner)),
            )
        if record.name in catalog.CONSTRAINED:
            items = [self.type(arg, site) for arg in record.args]
            if "item_type" in record.attributes:
                items = [self.type(record.attributes["item_type"], site)]
            options = {k: v for k, v in record.attributes.items() if k != "item_type"}
            return catalog.CONSTRAINED[record.name](*items, **fields.options(self, options, site))
        return self.unknown(site, f"the type {record.name}(...) is not defined in the source")


def alias(name: str, real: Any) -> Any:
    make: Callable[[str, Any], Any] = TypeAliasType
    return make(name, real)


def type_variables(value: Value) -> list[Record]:
    """The type variables in an annotation, in order of appearance."""
    if isinstance(value, Applied):
        return list(dict.fromkeys(v for arg in value.args for v in type_variables(arg)))
    return [value] if isinstance(value, Record) and value.name == "typing.TypeVar" else []


def first_line(error: Exception) -> str:
    """An error's own words, less anything that would differ between runs."""
    text = (str(error).strip().splitlines() or [type(error).__name__])[0]
    return text.partition(" at 0x")[0][:160]


def _stand_in(name: str, target: Callable[[], Any]) -> type:
    def schema(cls: type, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return handler.generate_schema(target())

    return type(name, (), {"__get_pydantic_core_schema__": classmethod(schema)})
