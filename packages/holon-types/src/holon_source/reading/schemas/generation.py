"""The schemas of a signature or a class. What can't be built costs only its own part."""

from __future__ import annotations

import inspect
import json
import typing
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import pydantic

from holon_source.listing import JsonObject

from ..evaluator.branches import Raised
from ..evaluator.budget import Stalled
from ..evaluator.data import plain
from ..evaluator.signatures import EMPTY, Parameter, Signature
from ..evaluator.unknowns import Unknown, likeliest
from ..evaluator.values import Value
from ..parsing import quietly
from . import catalog, fields
from .building import Site
from .dialects import Dialect
from .rebuilder import Rebuilder, first_line

_T = TypeVar("_T")
_CONTEXT_NAMES = ("ctx", "context")
_optional = partial(pydantic.Field, default_factory=fields.no_default)


@dataclass(frozen=True)
class Schemas:
    """Those of one signature."""

    rebuilder: Rebuilder
    dialect: Dialect
    signature: Signature
    site: Site

    def inputs(self, hidden: Collection[str] = ()) -> JsonObject:
        built = []
        for each in self.signature.parameters:
            if each.name not in hidden and not fields.is_dependency(likeliest(each.default)):
                real, failure = _attempt(self._parameter, each)
                if real or failure:
                    built.append((each, real or self._loose(each, failure)))
        schema, failure = _attempt(_json, self.dialect.input_schema, [real for _, real in built])
        if failure:
            sound = [self._sound(*pair) for pair in built]
            schema, failure = _attempt(_json, self.dialect.input_schema, sound)
        if failure:
            text = f"its arguments have no schema ({failure}), so any are accepted"
            self.rebuilder.gap(self.site, text)
        return schema or open_object()

    def outputs(self, structured: bool | None) -> JsonObject | None:
        """None where the server may send no structured output: expecting it would fail calls."""
        if structured is False or self.signature.returns is EMPTY:
            return None
        site = self.site.but(subject=f"{self.site.subject}, result")
        # Its own rebuilder, so that a type met among the arguments is judged again.
        results, schema = Rebuilder(self.rebuilder.machine), None
        real, failure = _attempt(results.type, self.signature.returns, site)
        if not failure and not results.may_lack_schema:
            schema, failure = _attempt(_json, self.dialect.output_schema, real, structured)
        if cause := results.may_lack_schema or (failure and f"its type has no schema ({failure})"):
            self.rebuilder.gap(site, f"{cause}, so it is untyped")
        self.rebuilder.gaps += results.gaps if schema is not None else ()
        return schema

    def _parameter(self, parameter: Parameter) -> inspect.Parameter | None:
        site, gaps, real = self._site(parameter), self.rebuilder.gaps, parameter.annotation
        known = len(gaps)
        if real is not EMPTY and _is_injected(real := self.rebuilder.type(real, site)):
            del gaps[known:]
            return None
        if len(gaps) > known and real is Any and parameter.name in _CONTEXT_NAMES:
            return _keyword(parameter.name, Any, _optional())
        default = fields.default(self.rebuilder, parameter.default, site)
        return _keyword(parameter.name, real, default)

    def _sound(self, parameter: Parameter, real: inspect.Parameter) -> inspect.Parameter:
        self.rebuilder.machine.budget.check_clock()
        _, failure = _attempt(_json, self.dialect.input_schema, [real])
        return self._loose(parameter, failure) if failure else real

    def _loose(self, parameter: Parameter, failure: str) -> inspect.Parameter:
        self.rebuilder.unknown(self._site(parameter), f"its type has no schema ({failure})")
        return _keyword(parameter.name, Any, EMPTY if parameter.default is EMPTY else _optional())

    def _site(self, parameter: Parameter) -> Site:
        subject = f"{self.site.subject}, argument {parameter.name}"
        return self.site.but(place=parameter.place, subject=subject)


def type_schema(rebuilder: Rebuilder, value: Value, site: Site, options: dict[str, Any]) -> Value:
    """What `model_json_schema` or a `TypeAdapter` gives."""

    def generate() -> JsonObject:
        return pydantic.TypeAdapter(rebuilder.type(value, site)).json_schema(**plain(options))

    schema, _ = _attempt(_json, generate)
    return schema or Unknown(f"the schema of {site.subject}")


def open_object() -> JsonObject:
    return {"type": "object", "additionalProperties": True}


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    given = {"annotation": annotation, "default": default}
    present = {key: value for key, value in given.items() if value is not EMPTY}
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, **present)


def _is_injected(real: Any) -> bool:
    return real is catalog.Injected or any(map(_is_injected, typing.get_args(real)))


def _json(generate: Callable[..., JsonObject | None], *args: Any) -> Any:
    return json.loads(json.dumps(generate(*args)), parse_constant=lambda _: None)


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
