"""What all the parts of building a real type share: where it stands, and what was not known."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema

from ..evaluator.machine import Machine
from ..evaluator.objects import Applied, Class, Deferred, Record, Scope
from ..evaluator.unknowns import Unknown
from ..evaluator.values import Gap, Place, Value
from ..parsing import parse_annotation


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


class Builder(abc.ABC):
    """Builds the types of one signature or model, noting what it could not know."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.gaps: list[Gap] = []
        self.may_lack_schema = ""
        """The cause, once an unknown type was met outside any model."""
        self._built: dict[object, Any] = {}
        self._open: list[object] = []
        self._recursive: set[object] = set()

    def gap(self, site: Site, text: str) -> None:
        self.gaps.append(Gap(site.place, f"{site.subject}: {text}"))

    def unknown(self, site: Site, cause: str) -> Any:
        self.gap(site, f"{cause}, so any value is accepted there")
        self.may_lack_schema = self.may_lack_schema or ("" if site.in_model else cause)
        return Any

    @abc.abstractmethod
    def type(self, value: Value, site: Site) -> Any:
        """The real type for an evaluated annotation."""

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
        if (scope := deferred.scope).owner:
            # A field's default must not hide a type of the same name, as in `date: date = None`.
            names = {k: v for k, v in scope.names.items() if k not in scope.owner.annotations}
            types = {k: v for k, v in names.items() if isinstance(v, Class | Applied | Record)}
            scope = Scope(scope.module, scope.parent, types)
        return self.machine.within(scope).evaluate(deferred.node)


def type_variables(value: Value) -> list[Record]:
    """The type variables in an annotation, in order of appearance."""
    if isinstance(value, Applied):
        return list(dict.fromkeys(v for arg in value.args for v in type_variables(arg)))
    return [value] if isinstance(value, Record) and value.name == "typing.TypeVar" else []


def _stand_in(name: str, target: Callable[[], Any]) -> type:
    def schema(cls: type, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return handler.generate_schema(target())

    return type(name, (), {"__get_pydantic_core_schema__": classmethod(schema)})
