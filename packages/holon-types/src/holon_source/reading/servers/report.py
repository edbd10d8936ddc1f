"""From what a server would answer to its listing, as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic.alias_generators import to_camel, to_snake

from holon_source.listing import CONDITION, JsonObject

from ..evaluator.machine import Machine
from ..evaluator.objects import Record
from ..evaluator.unknowns import (
    Conditions,
    Either,
    Item,
    any_of,
    describe,
    likeliest,
    origin_of,
    scalar_of,
)
from ..evaluator.values import Gap, Names, Place, Value
from ..schemas import fields, generation
from ..schemas.building import Site
from ..schemas.rebuilder import Rebuilder
from .listing import Listing
from .state import Kind, Served
from .written_schema import INFORMATIVE, SchemaReader

_STEPS_FOR_SETTINGS = 90_000
"""Following every setting through the code that lists tools multiplies the work for each tool."""
_GAPS_SHOWN = 2
_HINTS = ("title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


class Report:
    """The listing of one server, and the gaps that belong to that server alone."""

    def __init__(self, machine: Machine, instance: Served) -> None:
        self._machine, self._instance, self.server = machine, instance, instance.server
        machine.listed_at = self.server.place
        machine.settles_at = machine.budget.steps + _STEPS_FOR_SETTINGS
        self._rebuilder = Rebuilder(machine)
        self.gaps = self._rebuilder.gaps
        runs = self.server.runs
        always = [c for c in runs[0] if all(c in run for run in runs)] if runs else []
        self._given = {*self.server.conditions, *always}
        settings = self.server.settings
        self._listing = {
            "identity": {key: _text(settings.get(key)) for key in ("name", "version")},
            "instructions": _text(settings.get("instructions")),
            "tools": self._tools(),
            "prompts": [self._prompt(*found[1:]) for found in self._listed(Kind.PROMPT)],
            "resources": self._resources(Kind.RESOURCE),
            "resourceTemplates": self._resources(Kind.TEMPLATE),
        }
        self.gaps += (gap for server in self.server.family for gap in server.gaps)

    def listing(self, shared: list[Gap]) -> JsonObject:
        return {**self._listing, "gaps": _lines([*self.gaps, *shared])}

    def _listed(self, kind: Kind) -> Iterator[tuple[Conditions, str, Record, Site]]:
        found: list[Item] = []
        with self._machine.importer.top_level(self.server.place):
            found = Listing(self._machine, self._instance, kind).answer()
        noun, seen = kind.noun, set()
        for conditions, record in found:
            if any(c.opposite in self._given for c in conditions):
                continue
            given = record.attributes.get(kind.key) if isinstance(record, Record) else record
            place = record.place if isinstance(record, Record) else self.server.place
            if (key := _text(given)) is None:
                part = "name" if kind.key == "name" else "URI"
                text = f"a {noun}'s {part} depends on {origin_of(given)}, so the {noun} is missing"
                self.gaps.append(Gap(place, text))
                continue
            site = Site(place, f"{noun} {key}")
            if isinstance(given, Either):
                cause = origin_of(given)
                self._rebuilder.gap(site, f"its name depends on {cause}; this is the default one")
            self.gaps += record.gaps
            if kind is Kind.TOOL or key not in seen:
                seen.add(key)
                yield conditions, key, record, site

    def _tools(self) -> list[JsonObject]:
        tools: dict[str, tuple[Conditions, JsonObject]] = {}
        for conditions, name, record, site in self._listed(Kind.TOOL):
            with self._machine.branches.under(conditions):
                tool = self._tool(name, record, site)
            if name in tools:
                earlier, first = tools[name]
                conditions = any_of(earlier, conditions)
                tool = self._merged(first, tool, site)
            tools[name] = (conditions, tool)
        told = ((describe(c for c in cs if c not in self._given), t) for cs, t in tools.values())
        return [tool | {"_meta": {CONDITION: text}} if text else tool for text, tool in told]

    def _tool(self, name: str, record: Record, site: Site) -> JsonObject:
        attributes, problems = record.attributes, list[str]()
        reader = SchemaReader(self._machine, problems.append)
        inputs = reader.read(attributes.get("input_schema"), "its input schema")
        if record.args and not reader.is_whole:
            inputs, text = record.args[0], "so it is partial and has the arguments of its signature"
            problems[:] = [f"an edit to its schema can't be followed, {text}"]
        outputs = self._machine.branches.narrow(attributes.get("output_schema"))
        if outputs is not None and not isinstance(outputs, dict):
            problems.append(f"its output schema depends on {origin_of(outputs)}, so it is untyped")
            outputs = None
        outputs = None if outputs is None else reader.read(outputs, "its output schema")
        for text in problems:
            self._rebuilder.gap(site, text)
        return {
            "name": name,
            "inputSchema": inputs or generation.open_object(),
            "outputSchema": outputs,
            "description": self._description(attributes, site),
            "annotations": _annotations(attributes.get("annotations")),
        }

    def _merged(self, first: JsonObject, second: JsonObject, site: Site) -> JsonObject:
        """One tool that fails no good call to either of two that share a name."""
        if first == second:
            return first
        self._rebuilder.gap(site, "it has several forms, so whatever differs among them is untyped")
        one, other = (tool["inputSchema"].get("properties", {}) for tool in (first, second))
        inputs = {**second["inputSchema"], **first["inputSchema"]}
        inputs["properties"] = {
            key: schema if _demands(other.get(key, schema)) == _demands(schema) else {}
            for key, schema in (other | one).items()
        }
        required, too = (tool["inputSchema"].get("required", ()) for tool in (first, second))
        inputs["required"] = [key for key in required if key in too]
        if "$defs" in inputs:
            inputs["$defs"] = second["inputSchema"].get("$defs", {}) | inputs["$defs"]
        outputs = first["outputSchema"] if first["outputSchema"] == second["outputSchema"] else None
        return first | {"inputSchema": inputs, "outputSchema": outputs}

    def _prompt(self, name: str, record: Record, site: Site) -> JsonObject:
        attributes, arguments = record.attributes, []
        for conditions, argument in self._machine.items(attributes.get("arguments") or ()):
            given = _fields(argument)
            if key := _text(given.get("name")):
                is_required = given.get("required") is True and not conditions
                about = self._description(given, site)
                arguments.append({"name": key, "required": is_required, "description": about})
            else:
                self._rebuilder.gap(site, f"arguments from {origin_of(argument)} are missing")
        about = self._description(attributes, site)
        return {"name": name, "arguments": arguments, "description": about}

    def _resources(self, kind: Kind) -> list[JsonObject]:
        return [
            {
                to_camel(kind.key): uri,
                "name": _text(record.attributes.get("name")),
                "description": self._description(record.attributes, site),
            }
            for _, uri, record, site in self._listed(kind)
        ]

    def _description(self, attributes: Names, site: Site) -> str:
        return fields.text(self._rebuilder, attributes.get("description"), site) or ""


def _lines(gaps: Iterable[Gap]) -> list[str]:
    """Gaps in order, each once. A tool with very many at one place gets a few and a count."""
    groups: dict[tuple[Place, str], list[Gap]] = {}
    for gap in sorted(set(gaps)):
        groups.setdefault((gap.place, gap.text.partition(":")[0]), []).append(gap)
    kept = []
    for (place, subject), group in groups.items():
        if (rest := len(group) - _GAPS_SHOWN) > 1:
            summary = f"{subject}: {rest} more parts of it can't be known, and are loosened"
            group[_GAPS_SHOWN:] = [Gap(place, summary)]
        kept += group
    return list(map(str, kept))


def _text(value: Value) -> str | None:
    value = scalar_of(value)
    if isinstance(value, Record) and value.name.endswith("Url") and value.args:
        value = value.args[0]
    return value if isinstance(value, str) and value else None


def _fields(value: Value) -> Names:
    value = likeliest(value)
    return value if isinstance(value, dict) else value.attributes if type(value) is Record else {}


def _annotations(value: Value) -> dict[str, Any]:
    given = {to_camel(to_snake(k)): v for k, v in _fields(value).items() if isinstance(k, str)}
    return {key: given[key] for key in _HINTS if isinstance(given.get(key), bool | str)}


def _demands(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    return {key: value for key, value in schema.items() if key not in INFORMATIVE}
