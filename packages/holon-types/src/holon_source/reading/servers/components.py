"""Tools, prompts and resources made from functions, as the records that a listing holds."""

from __future__ import annotations

import inspect
import re
from dataclasses import replace

from ..evaluator import containers
from ..evaluator.data import lift
from ..evaluator.machine import Machine
from ..evaluator.objects import Record
from ..evaluator.signatures import signature_of
from ..evaluator.unknowns import Either, Unknown, likeliest, origin_of, scalar_of
from ..evaluator.values import MISSING, SPREAD, Names, Value
from ..schemas import fields
from ..schemas.building import Site
from ..schemas.dialects import Dialect, FastMcp
from ..schemas.generation import Schemas, open_object
from ..schemas.rebuilder import Rebuilder
from .state import Kind

_KEEPS_SIGNATURES = re.compile(
    r"(backoff|beartype|cachetools|async_lru|aiocache|ddtrace|langfuse|langsmith|logfire|loguru"
    r"|opentelemetry|sentry_sdk|stamina|tenacity|typeguard)\b"
)


def from_function(
    machine: Machine, kind: Kind, dialect: Dialect, function: Value, options: Names
) -> Record:
    """A tool, prompt or resource. One whose name can't be known has an unknown name.

    A tool's `args` holds the input schema of its signature, where no edit reaches it.
    """

    def given(key: str, fallback: Value) -> Value:
        return lift(lambda value: value or fallback, options.get(key))

    machine.registrations += 1
    machine.budget.progress()
    name = given("name", machine.attribute(function, "__name__"))
    signature = signature_of(machine, function)
    is_named, is_fastmcp = isinstance(scalar_of(name), str), isinstance(dialect, FastMcp)
    subject = f"{kind.noun} {scalar_of(name)}" if is_named else f"a {kind.noun}"
    scope = getattr(likeliest(function), "scope", None)
    site = Site(signature.place if signature else machine.place, subject, scope)
    rebuilder = Rebuilder(machine, text_describes=is_fastmcp)
    schemas = signature and Schemas(rebuilder, dialect, signature, site)
    record = Record(kind.value, site.place if is_named else machine.place, gaps=rebuilder.gaps)

    description = given("description", signature and machine.attribute(function, "__doc__"))
    text = fields.text(rebuilder, description, site) or ""
    record.attributes = {key: options.get(key) for key in ("annotations", "title", "meta", "uri")}
    record.attributes.update(name=name, fn=function, tags=options.get("tags") or set())
    record.attributes["description"] = inspect.cleandoc(text) if is_fastmcp else text
    record.attributes["enabled"] = options.get("enabled") is None or options["enabled"]
    if SPREAD in options:
        cause = origin_of(options[SPREAD])
        rebuilder.gap(site, f"options come from {cause}, so its name may differ and it is untyped")
    if kind is Kind.TOOL:
        if not schemas:
            rebuilder.gap(site, f"{origin_of(function)} has no known signature, so it is untyped")
        inputs, outputs = _of_tool(schemas, options) if schemas else (open_object(), None)
        record.args, both = (inputs,), {"input_schema": inputs, "output_schema": outputs}
        record.attributes |= containers.copy(machine, both, {})
    elif kind is Kind.PROMPT:
        record.attributes["arguments"] = _arguments(schemas) if schemas else Unknown("its function")
    elif isinstance(uri := likeliest(options.get("uri")), str) and "{" in uri:
        record.name, record.attributes["uri_template"] = Kind.TEMPLATE.value, options["uri"]
    return record


def copy(machine: Machine, record: Value, /, **changes: Value) -> Value:
    if not isinstance(record, Record):
        return record
    machine.budget.progress()
    fn = record.attributes.get("fn")
    kept = {key: value for key, value in record.attributes.items() if key not in changes}
    attributes = containers.copy(machine, kept, {id(fn): fn}) | changes
    return Record(record.name, record.place, record.args, attributes, list(record.gaps))


def _of_tool(schemas: Schemas, options: Names) -> tuple[Value, Value]:
    rebuilder, signature, site = schemas.rebuilder, schemas.signature, schemas.site
    rebuilder.gaps += filter(None, [signature.doubt])
    for mark in signature.marks:
        if isinstance(mark, Unknown) and not _KEEPS_SIGNATURES.match(mark.origin):
            name = mark.origin.removesuffix("(...)")
            rebuilder.gap(site, f"@{name} is assumed to keep its signature, which may be wrong")
    hidden = options.get("exclude_args") or ()
    inputs = schemas.inputs([name for _, name in rebuilder.machine.items(hidden)])
    structured, outputs = options.get("structured_output"), options.get("output_schema", MISSING)
    if isinstance(structured, Unknown | Either):
        cause, outputs = origin_of(structured), None
        rebuilder.gap(site, f"structured_output depends on {cause}, so its result is untyped")
    if outputs is False or SPREAD in options:
        return inputs, None
    is_derived = outputs is MISSING or origin_of(outputs).endswith("NotSet")
    return inputs, schemas.outputs(structured) if is_derived else outputs


def _arguments(schemas: Schemas) -> list[Names]:
    """A prompt's arguments. Their types are in no contract, so what they lack is no gap."""
    schema = replace(schemas, rebuilder=Rebuilder(schemas.rebuilder.machine)).inputs()
    described, required = schema.get("properties", {}), schema.get("required", ())
    return [{**described[name], "name": name, "required": name in required} for name in described]
