"""JSON Schema validation that never fetches a `$ref` and never asserts a `format`.

jsonschema-rs gives the verdict. jsonschema serves where that can't: a pattern in Python's own
syntax, or a string with a lone surrogate. Both are slow to import, so they load on first use.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from holon._schema.misfit import Misfit, explain, unworded
from holon._schema.nullable import allow_nulls
from holon._schema.patterns import mend_pattern

_DIALECT = re.compile(r"https?://json-schema\.org/(?:draft[-/]([\d-]+)/)?schema#?")
_DRAFTS = {
    "2020-12": "Draft202012Validator",
    "2019-09": "Draft201909Validator",
    "07": "Draft7Validator",
    "06": "Draft6Validator",
    "04": "Draft4Validator",
}
# Servers often write an older draft's tuples or bounds without saying so.
_UNSTATED = ("2020-12", "07", "04")


class _Note:
    """A keyword that only describes, although jsonschema-rs asserts it in the older drafts."""

    def __init__(self, *place: object) -> None:
        pass

    def validate(self, value: object) -> None:
        pass


_NOTES = {"contentEncoding": _Note, "contentMediaType": _Note}


class SchemaError(ValueError):
    """The schema can't be compiled."""


class Validator:
    """A compiled schema.

    Raises:
        SchemaError: The schema is invalid, in an unsupported dialect, or has a `$ref` that leads
            nowhere or out of the document.
    """

    def __init__(self, schema: Any) -> None:
        if not isinstance(schema, dict | bool):
            raise SchemaError(f"a schema is an object or a boolean, not {type(schema).__name__}")
        drafts = _drafts_of(schema)
        if isinstance(schema, dict):
            schema = {key: value for key, value in schema.items() if key != "$schema"}
        self._schema = self._given = schema
        with suppress(RecursionError):
            self._schema = allow_nulls(schema)
        self._fast: Any = None
        problems = []
        for self._draft in drafts:
            if (problem := self._compile()) is None:
                return
            problems.append(problem)
        raise SchemaError(problems[0])

    def is_valid(self, value: Any) -> bool:
        return self.misfit(value) is None

    def misfit(self, value: Any) -> Misfit | None:
        """The first thing wrong with a JSON value, or `None` if it fits."""
        if self._fast is not None:
            try:
                if self._fast.is_valid(value):
                    return None
                return explain(next(self._fast.iter_errors(value)), self._schema)
            except ValueError:
                pass
        return self._slow_misfit(value)

    def _compile(self) -> str | None:
        import jsonschema_rs

        kind = getattr(jsonschema_rs, _DRAFTS[self._draft])
        try:
            self._fast = self._mended(kind)
        except jsonschema_rs.ValidationError as error:
            if error.kind.name == "$ref" or isinstance(
                error.kind, jsonschema_rs.ValidationErrorKind.Referencing
            ):
                return f"a $ref leads nowhere, or out of the document: {_one_line(error.message)}"
            if error.kind.name == "pattern" and self._slow_can_compile():
                return None
            where = "".join(f"/{step}" for step in error.instance_path)
            return f"invalid at #{where}: {_one_line(error.message)}"
        except (ValueError, RecursionError) as error:
            return None if self._slow_can_compile() else f"invalid: {_one_line(str(error))}"
        return None

    def _mended(self, kind: Any) -> Any:
        """The fast validator, its patterns mended; `None` if they are in Python's syntax."""
        import jsonschema_rs

        is_first = True
        while True:
            try:
                return kind(self._schema, validate_formats=False, offline=True, keywords=_NOTES)
            except jsonschema_rs.ValidationError as error:
                if error.kind.name != "format":
                    raise
                if is_first and self._slow_can_compile():
                    return None
                is_first = False
                if self._schema is self._given:  # It was too deep to copy.
                    raise
                if not mend_pattern(self._schema, error.instance_path):
                    raise

    @cached_property
    def _slow(self) -> Any:
        import jsonschema
        from referencing import Registry

        return getattr(jsonschema, _DRAFTS[self._draft])(self._schema, registry=Registry())

    def _slow_can_compile(self) -> bool:
        import jsonschema
        from referencing import Registry
        from referencing.exceptions import Unresolvable
        from referencing.jsonschema import specification_with

        try:
            self._slow.check_schema(self._schema)
            dialect = specification_with(self._slow.ID_OF(self._slow.META_SCHEMA))
            root = dialect.create_resource(self._schema)
            # jsonschema would find a dangling reference only once a value reached it.
            for resolver, reference in _references(Registry().resolver_with_root(root), root):
                resolver.lookup(reference)
        except (jsonschema.SchemaError, Unresolvable, RecursionError, OverflowError):
            return False
        return True

    def _slow_misfit(self, value: Any) -> Misfit | None:
        from jsonschema.exceptions import best_match

        try:
            error = best_match(self._slow.iter_errors(value))
        except (RecursionError, re.error) as problem:
            return Misfit((), "a value that can be checked", f"can't be checked: {problem}")
        if error is None:
            return None
        return unworded(tuple(error.absolute_path), str(error.validator), error.message)


def schema_problem(schema: Any) -> str | None:
    """Why a parsed schema can't be compiled, in one line; `None` if it can."""
    try:
        Validator(schema)
    except SchemaError as error:
        return str(error)
    return None


def _drafts_of(schema: dict[str, Any] | bool) -> tuple[str, ...]:
    if isinstance(schema, bool) or "$schema" not in schema:
        return _UNSTATED
    match = _DIALECT.fullmatch(str(schema["$schema"]))
    if match and match[1] is None:
        return _UNSTATED
    if match and match[1] in _DRAFTS:
        return (match[1],)
    raise SchemaError(f"the dialect {schema['$schema']!r} is not supported")


def _references(resolver: Any, resource: Any) -> Iterator[tuple[Any, str]]:
    if isinstance(resource.contents, dict) and "$ref" in resource.contents:
        yield resolver, resource.contents["$ref"]
    for child in resource.subresources():
        yield from _references(resolver.in_subresource(child), child)


def _one_line(text: str) -> str:
    return " ".join(text.split())[:300]
