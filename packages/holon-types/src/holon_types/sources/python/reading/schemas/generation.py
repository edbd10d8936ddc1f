"""The schemas of a signature or a class. What can't be built costs only its own part."""

from __future__ import annotations

import inspect
import json
import typing
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import pydantic

from holon_types.contract import JsonObject

from ..evaluator.branches import Raised
from ..evaluator.budget import Stalled
from ..evaluator.signatures import Parameter, Signature
from ..evaluator.values import MISSING, Unknown, Value, likeliest
from ..parsing import quietly
from . import catalog, fields
from .building import Site
from .dialects import Dialect
from .rebuilder import Rebuilder, first_line

_T = TypeVar("_T")
_CONTEXT_NAMES = ("ctx", "context")


def input_schema(
    rebuilder: Rebuilder,
    dialect: Dialect,
    signature: Signature,
    site: Site,
    hidden: Collection[str],
) -> JsonObject:
    built = []
    for parameter in signature.parameters:
        at = site.but(place=parameter.place, subject=f"{site.subject}, argument {parameter.name}")
        if parameter.name not in hidden and not fields.is_dependency(likeliest(parameter.default)):
            real, failure = _attempt(_parameter, rebuilder, parameter, at)
            if failure:
                real = _loose(rebuilder, parameter, at, failure)
            if real:
                built.append((parameter, real, at))
    schema, _ = _attempt(_json, dialect.input_schema, [real for _, real, _ in built])
    if schema is None:
        sound = []
        for parameter, real, at in built:
            rebuilder.machine.budget.check_clock()
            _, failure = _attempt(_json, dialect.input_schema, [real])
            sound.append(_loose(rebuilder, parameter, at, failure) if failure else real)
        schema, failure = _attempt(_json, dialect.input_schema, sound)
        if failure:
            rebuilder.gap(site, f"its arguments have no schema ({failure}), so any are accepted")
    return schema or open_object()


def output_schema(
    rebuilder: Rebuilder,
    dialect: Dialect,
    signature: Signature,
    site: Site,
    structured: bool | None,
) -> JsonObject | None:
    """None where the server may send no structured output, since expecting it would fail calls."""
    if structured is False or signature.returns is MISSING:
        return None
    site = site.but(subject=f"{site.subject}, result")
    earlier, rebuilder.may_lack_schema = len(rebuilder.gaps), False
    real, failure = _attempt(rebuilder.type, signature.returns, site)
    if rebuilder.may_lack_schema:
        cause = rebuilder.gaps[earlier:]
        del rebuilder.gaps[earlier:]
        reason = next((g.text for g in cause if "any value" in g.text), "").rpartition(", so ")[0]
        rebuilder.gap(site, f"{reason.removeprefix(site.subject + ': ')}, so it is untyped")
        return None
    schema = None
    if not failure:
        schema, failure = _attempt(_json, dialect.output_schema, real, structured)
    if failure:
        rebuilder.gap(site, f"its type has no schema ({failure}), so it is untyped")
    if schema is None and not failure:
        del rebuilder.gaps[earlier:]
    return schema


def type_schema(rebuilder: Rebuilder, value: Value, site: Site, options: dict[str, Any]) -> Value:
    """What `model_json_schema` or a `TypeAdapter` gives."""

    def generate() -> JsonObject:
        return pydantic.TypeAdapter(rebuilder.type(value, site)).json_schema(**options)

    schema, _ = _attempt(_json, generate)
    return schema or Unknown(f"the schema of {site.subject}")


def open_object() -> JsonObject:
    return {"type": "object", "additionalProperties": True}


def _parameter(rebuilder: Rebuilder, parameter: Parameter, site: Site) -> inspect.Parameter | None:
    annotation = parameter.annotation
    if annotation is not MISSING:
        known_gaps = len(rebuilder.gaps)
        annotation = rebuilder.type(annotation, site)
        if _is_injected(annotation):
            del rebuilder.gaps[known_gaps:]
            return None
        if (
            len(rebuilder.gaps) > known_gaps
            and annotation is Any
            and parameter.name in _CONTEXT_NAMES
        ):
            return _keyword(parameter.name, Any, _optional())
    return _keyword(parameter.name, annotation, fields.default(rebuilder, parameter.default, site))


def _loose(
    rebuilder: Rebuilder, parameter: Parameter, site: Site, failure: str
) -> inspect.Parameter:
    rebuilder.unknown(site, f"its type has no schema ({failure})")
    return _keyword(parameter.name, Any, MISSING if parameter.default is MISSING else _optional())


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    given = {"annotation": annotation, "default": default}
    present = {key: value for key, value in given.items() if value is not MISSING}
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, **present)


def _optional() -> Any:
    return pydantic.Field(default_factory=fields.no_default)


def _is_injected(real: Any) -> bool:
    return real is catalog.Injected or any(map(_is_injected, typing.get_args(real)))


def _json(generate: Callable[..., JsonObject | None], *args: Any) -> JsonObject | None:
    schema: JsonObject | None = json.loads(
        json.dumps(generate(*args)), parse_constant=lambda _: None
    )
    return schema


def _attempt(function: Callable[..., _T], *args: Any) -> tuple[_T | None, str]:
    """The result, or why there is none: pydantic refuses a type with errors of many classes."""
    try:
        with quietly():
            return function(*args), ""
    except Stalled:
        raise
    except Raised as error:
        return None, f"it raises {error.kind}"
    except Exception as error:
        return None, first_line(error)
