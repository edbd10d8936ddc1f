"""Defaults, `Field(...)` and the other things that go beside a type."""

from __future__ import annotations

import contextlib
import re
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import pydantic

from ..evaluator import containers, files, instances
from ..evaluator.data import NotPlain, plain
from ..evaluator.objects import Bound, External, Function, Instance, Member, Record, name_of
from ..evaluator.signatures import EMPTY
from ..evaluator.unknowns import Either, Maybe, Unknown, is_guess, likeliest, origin_of, scalar_of
from ..evaluator.values import MISSING, SPREAD, Names, Value
from . import catalog
from .building import Builder, Site

_ALIASES = ("alias", "validation_alias", "serialization_alias")
_TYPE_OPTIONS = ("item_type", "return_type", "json_schema_input_type")
_DEPENDENCY = re.compile(
    r"(fastmcp|docket|uncalled_for)\b.*\b(Depends|Current\w+|Progress|Token\w+)"
)
_HARMLESS_METADATA = ("typing.Doc", "typing.deprecated", "warnings.deprecated")


def is_dependency(value: Value) -> bool:
    """Whether a default or an annotation's extra asks fastmcp to inject the argument."""
    return isinstance(value, Record | Unknown) and bool(_DEPENDENCY.match(origin_of(value)))


def exactly(value: Value) -> Any:
    """Real data for something that restricts values, where a guess could fail a good call."""

    def convert(item: Value) -> Any:
        if isinstance(item, Member):
            return exactly(item.value)
        if isinstance(item, Record) and item.name == "re.compile":
            return re.compile(*plain(item.args), **plain(item.attributes))
        if isinstance(item, Record) and item.name in catalog.METADATA:
            named = {k: exactly(v) for k, v in item.attributes.items()}
            return catalog.METADATA[item.name](*map(exactly, item.args), **named)
        if isinstance(item, Function | Bound):
            return never_called
        raise NotPlain(item)

    try:
        return plain(value, convert)
    except re.error as error:
        raise ValueError(str(error)) from error


def usually(value: Value) -> Any:
    """Real data for something that only informs, as it is with default settings."""

    def convert(item: Value) -> Any:
        if isinstance(item, Either | Maybe | Member) and not is_guess(item):
            return usually(scalar_of(item))
        if isinstance(item, Record) and item.name.startswith(("datetime.", "decimal.", "uuid.")):
            with contextlib.suppress(ArithmeticError, AttributeError, TypeError, ValueError):
                return catalog.TYPES[item.name](*plain(item.args), **plain(item.attributes))
        raise NotPlain(item)

    data = plain(value, convert)
    if isinstance(data, str | PurePosixPath) and str(data).startswith(f"{files.ROOT}/"):
        raise NotPlain(Unknown("where the server is installed"))
    return data


def text(builder: Builder, value: Value, site: Site) -> str | None:
    """A description, with `...` for any part that can't be known."""
    if is_guess(value) and isinstance(scalar_of(value), str | None):
        builder.gap(site, f"its description depends on {origin_of(value)}, and may differ")
    if isinstance(value := scalar_of(value), str | None):
        return value
    sketch: str | None = getattr(value, "sketch", None)
    cost = "that part reads '...'" if sketch else "it is left out"
    builder.gap(site, f"its description depends on {origin_of(value)}, so {cost}")
    return sketch


def default(builder: Builder, value: Value, site: Site) -> Any:
    """What to write after the `=` of a parameter or a field."""
    if value is MISSING or value is EMPTY or value is ...:
        return value
    if name_of(likeliest(value)) == "pydantic.Field":
        return field(builder, likeliest(value), site)
    given = _default_option(builder, value, site)
    return given["default"] if "default" in given else pydantic.Field(**given)


def field(builder: Builder, record: Record, site: Site) -> Any:
    given = dict(record.attributes)
    made: dict[str, Any] = {}
    given.pop("default", None)
    if (value := record.argument(0, "default")) is not MISSING and value is not ...:
        made = _default_option(builder, value, site)
    if given.pop("default_factory", None) is not None:
        made = {"default_factory": no_default}
    made |= options(builder, given, site)
    is_vague = SPREAD in given or any(key in given and key not in made for key in _ALIASES)
    if is_vague and "default" not in made:
        made["default_factory"] = no_default
    return pydantic.Field(**made)


def options(builder: Builder, given: Names, site: Site) -> dict[str, Any]:
    """Keyword arguments as real values, less those that can't be known."""
    made: dict[str, Any] = {}
    for key, value in given.items():
        try:
            if key in ("description", "title"):
                made[key] = text(builder, value, site)
            elif key in _TYPE_OPTIONS:
                made[key] = builder.type(value, site)
            elif key == "json_schema_extra" and isinstance(value, Function | Bound):
                made[key] = partial(_edit_schema, builder, value, site)
            else:
                made[key] = usually(value) if key.startswith("example") else exactly(value)
        except NotPlain as error:
            what = "an option" if key == SPREAD else f"its {key}"
            builder.gap(site, f"{what} depends on {error.origin}, so it is left out")
    return made


def metadata(builder: Builder, value: Value, site: Site) -> Any:
    """An extra of `Annotated`, or `MISSING` for one that pydantic would pass over."""
    if isinstance(value, Record) and value.name == "pydantic.Field":
        return field(builder, value, site)
    if isinstance(value, Record) and value.name in catalog.METADATA:
        return _constraint(builder, value, site)
    is_foreign = isinstance(value, Instance) and len(value.cls.ancestry) > len(value.cls.lineage)
    is_unknown = is_foreign or isinstance(value, Unknown | Either | Record | External)
    if is_unknown and name_of(value) not in _HARMLESS_METADATA:
        builder.gap(site, f"what {origin_of(value)} does to its type is left out")
    return MISSING


def return_type(function: Value) -> Names:
    """What pydantic takes from the annotations of a serializer."""
    hints = function.attributes["__annotations__"] if isinstance(function, Function) else {}
    return {"return_type": hints["return"]} if "return" in hints else {}


def never_called(value: Any) -> Any:
    """Stands for a function of the source, whose work no schema shows."""
    return value


def no_default() -> None:
    """As a `default_factory`, makes a field optional without giving its schema a default."""


def _edit_schema(builder: Builder, function: Value, site: Site, schema: dict[str, Any]) -> None:
    edited = containers.copy(builder.machine, schema, {})
    builder.machine.call(function, edited)
    try:
        result = plain(edited)
    except NotPlain as error:
        builder.gap(site, f"its json_schema_extra depends on {error.origin}, so it is left out")
    else:
        schema.clear()
        schema.update(result)


def _constraint(builder: Builder, record: Record, site: Site) -> Any:
    make = catalog.METADATA[record.name]
    given = dict(record.attributes)
    if record.name.endswith(("Validator", "Serializer")):
        given.pop("func", None)
        if record.name.endswith("Serializer"):
            given = return_type(record.argument(0, "func")) | given
        stub = (lambda value, handler: value) if "Wrap" in record.name else never_called
        return make(stub, **options(builder, given, site))
    try:
        return make(*map(exactly, record.args), **options(builder, given, site))
    except NotPlain as error:
        builder.gap(site, f"a constraint depends on {error.origin}, so it is left out")
        return MISSING


def _default_option(builder: Builder, value: Value, site: Site) -> dict[str, Any]:
    usual = likeliest(value)
    if isinstance(usual, Instance) and instances.has_fields(usual.cls):
        value = dict(usual.attributes)
    try:
        return {"default": usually(value)}
    except NotPlain as error:
        builder.gap(site, f"its default depends on {error.origin}, so the default is left out")
        return {"default_factory": no_default}
