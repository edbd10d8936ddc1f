"""Turning an evaluated annotation into a real type."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Annotated, Any, Literal, Union, get_args

from pydantic import Field
from typing_extensions import TypeAliasType

from ..evaluator.data import NotPlain
from ..evaluator.machine import Machine
from ..evaluator.objects import Applied, Class, External, Instance, Member, Record, name_of
from ..evaluator.unknowns import Either, origin_of
from ..evaluator.values import MISSING, Value
from . import catalog, classes, fields
from .building import Builder, Site, type_variables

_TRANSPARENT = ("typing.Final", "dataclasses.InitVar")
_alias: Callable[[str, Any], Any] = TypeAliasType
_MAX_DEPTH = 80
_MAX_PARTS = 3000


class Rebuilder(Builder):
    def __init__(self, machine: Machine, *, text_describes: bool = False) -> None:
        super().__init__(machine)
        self._text_describes = text_describes
        self._depth = 0

    def type(self, value: Value, site: Site) -> Any:
        self.machine.budget.spend()
        if self._depth > _MAX_DEPTH:
            return self.unknown(site, "its type is nested too deeply")
        self._depth += 1
        try:
            return _bounded(self._type(value, site))
        except NotPlain as error:
            return self.unknown(site, f"its type depends on {error.origin}")
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            return self.unknown(site, f"its type can't be rebuilt ({first_line(error)})")
        finally:
            self._depth -= 1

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
            case Either(options=options):
                if any(catalog.TYPES.get(name_of(each)) is catalog.Injected for _, each in options):
                    return catalog.Injected
                raise NotPlain(value)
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
            return _alias("Recursive", real) if key in self._recursive else real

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
        # fastmcp reads a lone string as a description, but only at the top of an annotation.
        describes = self._text_describes and self._depth == 1 and len(extras) == 1
        metadata = []
        for extra in extras:
            if isinstance(extra, Class | Applied) or name_of(extra).startswith("builtins."):
                metadata.append(self.type(extra, site))
            elif isinstance(extra, Instance) and extra.cls.defines(*classes.SCHEMA_HOOKS):
                return self.unknown(site, f"{extra.cls.name} writes its own schema")
            elif isinstance(extra, str) and describes:
                metadata.append(Field(description=extra))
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
            key, value = (record, repr(args)), record.argument(1, "value")
            return self.once(key, name, lambda: _alias(name, self.type(value, inner)))
        if record.name in catalog.CONSTRAINED:
            items = [self.type(arg, site) for arg in record.args]
            options = fields.options(self, record.attributes, site)
            return catalog.CONSTRAINED[record.name](*items, **options)
        return self.unknown(site, f"the type {record.name}(...) is not defined in the source")


def _bounded(real: Any) -> Any:
    """Refuse a type that is huge when written out, as typing and pydantic write it out."""
    parts = [real]
    for part in parts:
        parts += get_args(part)
        if len(parts) > _MAX_PARTS:
            raise ValueError("it is too large")
    return real


def first_line(error: Exception) -> str:
    """An error's own words, less anything that would differ between runs."""
    text = (str(error).strip().splitlines() or [type(error).__name__])[0]
    return text.partition(" at 0x")[0][:160]
