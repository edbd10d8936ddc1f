"""Tools, prompts and resources made from functions, as the records that a listing holds."""

from __future__ import annotations

import inspect
import re

from ..evaluator import containers
from ..evaluator.data import lift
from ..evaluator.machine import Machine
from ..evaluator.signatures import Signature, signature_of
from ..evaluator.values import (
    MISSING,
    SPREAD,
    Either,
    Function,
    Member,
    Names,
    Record,
    Unknown,
    Value,
    likeliest,
    origin_of,
)
from ..schemas import fields, generation
from ..schemas.building import Site
from ..schemas.dialects import Dialect, FastMcp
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
    machine.registrations += 1
    machine.budget.progress()
    name = _given(options, "name", machine.attribute(function, "__name__"))
    label = likeliest(name)
    label = label.value if isinstance(label, Member) else label
    subject = f"{kind.name.lower()} {label}" if isinstance(label, str) else f"a {kind.name.lower()}"
    signature = signature_of(machine, function)
    source = likeliest(function)
    scope = source.scope if isinstance(source, Function) else None
    site = Site(signature.place if signature else machine.place, subject, scope)
    rebuilder = Rebuilder(machine, text_describes=isinstance(dialect, FastMcp))

    description = _given(
        options, "description", signature and machine.attribute(function, "__doc__")
    )
    text = fields.text(rebuilder, description, site) or ""
    attributes = {
        **{key: options.get(key) for key in ("annotations", "title", "meta", "uri")},
        "name": name,
        "description": inspect.cleandoc(text) if isinstance(dialect, FastMcp) else text,
        "tags": options.get("tags") or set(),
        "enabled": options.get("enabled") if options.get("enabled") is not None else True,
        "fn": function,
    }
    if SPREAD in options:
        cause = origin_of(options[SPREAD])
        rebuilder.gap(site, f"options come from {cause}, so its name may differ and it is untyped")
    declared: tuple[Value, ...] = ()
    if kind is Kind.TOOL:
        schemas = _schemas(rebuilder, dialect, signature, site, options, function)
        declared = (schemas["input_schema"],)
        attributes |= containers.copy(machine, schemas, {})
    elif kind is Kind.PROMPT:
        attributes["arguments"] = _arguments(rebuilder, dialect, signature, site)
    elif isinstance(uri := likeliest(options.get("uri")), str) and "{" in uri:
        kind, attributes["uri_template"] = Kind.TEMPLATE, options["uri"]
    place = site.place if isinstance(label, str) else machine.place
    return Record(kind.value, place, declared, attributes, rebuilder.gaps)


def copy(machine: Machine, record: Record, changes: Names) -> Record:
    machine.budget.progress()
    fn = record.attributes.get("fn")
    kept = {key: value for key, value in record.attributes.items() if key not in changes}
    attributes = containers.copy(machine, kept, {id(fn): fn}) | changes
    return Record(record.name, record.place, record.args, attributes, list(record.gaps))


def _given(options: Names, key: str, fallback: Value) -> Value:
    return lift(lambda value: value or fallback, options.get(key))


def _schemas(
    rebuilder: Rebuilder,
    dialect: Dialect,
    signature: Signature | None,
    site: Site,
    options: Names,
    function: Value,
) -> Names:
    if signature is None:
        rebuilder.gap(site, f"the signature of {origin_of(function)} is unknown, so it is untyped")
        return {"input_schema": generation.open_object(), "output_schema": None}
    if signature.doubt:
        rebuilder.gaps.append(signature.doubt)
    for mark in signature.marks:
        if isinstance(mark, Unknown) and not _KEEPS_SIGNATURES.match(mark.origin):
            decorator = mark.origin.removesuffix("(...)")
            rebuilder.gap(
                site, f"@{decorator} is assumed to keep its signature, which may be wrong"
            )
    hidden = [name for _, name in rebuilder.machine.items(options.get("exclude_args") or ())]
    inputs = generation.input_schema(rebuilder, dialect, signature, site, hidden)

    structured = options.get("structured_output")
    outputs = options.get("output_schema", MISSING)
    if isinstance(structured, Unknown | Either):
        cause = origin_of(structured)
        rebuilder.gap(site, f"structured_output depends on {cause}, so its result is untyped")
        outputs = None
    elif outputs is False or SPREAD in options:
        outputs = None
    elif outputs is MISSING or origin_of(outputs).endswith("NotSet"):
        # Its own rebuilder, so that a type met among the arguments is judged again.
        results = Rebuilder(rebuilder.machine)
        outputs = generation.output_schema(results, dialect, signature, site, structured)
        rebuilder.gaps += results.gaps
    return {"input_schema": inputs, "output_schema": outputs}


def _arguments(
    rebuilder: Rebuilder, dialect: Dialect, signature: Signature | None, site: Site
) -> Value:
    if signature is None:
        return Unknown("its function")
    schema = generation.input_schema(Rebuilder(rebuilder.machine), dialect, signature, site, ())
    return [
        {
            "name": name,
            "required": name in schema.get("required", ()),
            "description": described.get("description"),
        }
        for name, described in schema.get("properties", {}).items()
    ]
