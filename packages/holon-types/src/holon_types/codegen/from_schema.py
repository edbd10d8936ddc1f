"""JSON Schema to the type model.

A type may allow more than its schema (bounds, patterns and conditions are the validator's job).
It allows less in two ways only, both to catch typos: an object has just the keys that it declares,
and `properties` or `items` with no `type` is taken to mean an object or an array.
"""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, replace
from typing import Any

from holon_types.codegen import model
from holon_types.codegen.model import ANY, NEVER, Definition, Field, Named, Plain, Record, Type
from holon_types.codegen.text import pascal, singular, string
from holon_types.model.schema import KEYWORDS_OF_KIND, Choice, Node, Shape

_MAX_VARIANTS = 64
_MAX_DEPTH = 96
_FOLLOWED_DEPTH = 32  # A `$ref` below this waits its turn, so a long chain of them is not deep.
_MAX_SHAPES = 50_000
_LONG_LITERAL = 60
_LARGE_TYPE = 24
_CLASSES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


class TooComplex(Exception):
    """The schema is valid, but past what a type checker could use."""


@dataclass(frozen=True)
class _Place:
    """Where in a schema we are, as far as it names a type: an anchor and the last two steps."""

    anchor: str
    steps: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.anchor + "".join(self.steps)

    @property
    def label(self) -> str:
        return self.steps[-1] if self.steps else self.anchor

    def step(self, word: str) -> _Place:
        return _Place(self.anchor, (*self.steps[-1:], word)) if word else self

    def item(self) -> _Place:
        if not self.steps:
            return self.step("Item")
        return _Place(self.anchor, (*self.steps[:-1], singular(self.steps[-1])))


def input_type(
    schema: Any, prefix: str, name: str, definitions: list[Definition], *, in_outline: bool = False
) -> Named:
    """Add a tool's input type, with all that it needs, to `definitions`.

    It is always one record or one dict, since it has to serve as one signature.
    """
    reader = _Reader(prefix, definitions, is_input=True, in_outline=in_outline)
    root = reader.read_document(schema, name)
    return reader.publish(root, name, reader.as_arguments(root, Node.root(schema)))


def output_type(
    schema: Any, prefix: str, name: str, definitions: list[Definition], *, in_outline: bool = False
) -> Named:
    """Add a tool's output type, with all that it needs, to `definitions`."""
    reader = _Reader(prefix, definitions, is_input=False, in_outline=in_outline)
    root = reader.read_document(schema, name)
    return reader.publish(root, name, reader.body_of(root))


class _Reader:
    """Converts each shape of one document once, however many references lead to it."""

    def __init__(
        self, prefix: str, definitions: list[Definition], *, is_input: bool, in_outline: bool
    ) -> None:
        self._prefix = prefix
        self._definitions = definitions
        self._is_input = is_input
        self._in_outline = in_outline
        self._records_open = 0
        self._done: dict[object, Type] = {}
        self._open: dict[object, Named | None] = {}
        self._waiting: list[tuple[Shape, _Place, Named]] = []

    def read_document(self, schema: Any, name: str) -> Type:
        root = self.read(Shape.of(Node.root(schema)), _Place(name))
        for shape, place, reserved in self._waiting:  # It grows meanwhile.
            self._convert(shape, place, reserved)
        return root

    def read(self, shape: Shape, place: _Place) -> Type:
        key = shape.key
        if key in self._done:
            return self._done[key]
        if key in self._open:
            self._open[key] = recursive = self._open[key] or self._define(place, ANY)
            return recursive
        if len(self._open) > _MAX_DEPTH or len(self._done) > _MAX_SHAPES:
            raise TooComplex
        if shape.name:
            place = _Place(self._prefix + pascal(shape.name))
        if shape.is_referenced and len(self._open) > _FOLLOWED_DEPTH:
            self._done[key] = reserved = self._define(place, ANY)
            self._waiting.append((shape, place, reserved))
            return reserved
        return self._convert(shape, place)

    def _convert(self, shape: Shape, place: _Place, reserved: Named | None = None) -> Type:
        key = shape.key
        self._open[key] = reserved
        body = self._body(shape, place)
        reserved = self._open.pop(key)
        if reserved or isinstance(body, Record) or _deserves_alias(body, shape, self._in_outline):
            doc = next(filter(None, (_description(rule) for rule in shape.rules)), "")
            body = self._define(place, body, doc, at=reserved)
        self._done[key] = body
        return body

    def body_of(self, type_: Type) -> Record | Type:
        return self._definitions[type_.index].body if isinstance(type_, Named) else type_

    def publish(self, root: Type, name: str, body: Record | Type) -> Named:
        """Define a tool's input or output under its own name, whatever the schema calls it."""
        if isinstance(root, Named) and (own := self._definitions[root.index]).name == name:
            return self._define(_Place(name), body, own.doc, at=root if own.body == body else None)
        return self._define(_Place(name), body)

    def as_arguments(self, root: Type, node: Node) -> Record | Type:
        variants = self._variants(root, set())
        records = [variant for variant in variants if isinstance(variant, Record)]
        if records:
            return records[0] if len(records) == 1 else _merge(records)
        shape = Shape.of(node)
        maps = [
            v for v in variants if isinstance(v, model.Generic) and v.name in ("dict", "Mapping")
        ]
        values = maps[0].arguments[1] if maps else ANY
        rules = shape.values("additionalProperties") + shape.values("unevaluatedProperties")
        takes_any = any(rule is not False for rule in rules) or bool(shape.patterned())
        if takes_any and not shape.required():
            return model.dict_of(values)
        fields = tuple(Field(key, values, required=True) for key in sorted(shape.required()))
        return Record(fields, values if takes_any else None)

    def _variants(self, type_: Type, seen: set[Type]) -> list[Record | Type]:
        if type_ in seen:
            return []
        seen.add(type_)
        if isinstance(body := self.body_of(type_), model.Union | Named):
            return [v for member in model.members(body) for v in self._variants(member, seen)]
        return [body]

    def _define(
        self, place: _Place, body: Record | Type, doc: str = "", at: Named | None = None
    ) -> Named:
        definition = Definition(place.name, place.label, body, doc)
        if at:
            self._definitions[at.index] = definition
            return at
        self._definitions.append(definition)
        return Named(len(self._definitions) - 1)

    def _body(self, shape: Shape, place: _Place) -> Record | Type:
        if shape.impossible:
            return NEVER
        shape, sometimes = _settle_choices(shape)
        if shape.choices:
            return model.union(self.read(b, place.step(_tag(b))) for b in shape.branches())
        if (constants := shape.constants()) is not None:
            return model.union(map(_constant, constants))
        kinds = shape.kinds()
        if kinds is None:
            kinds = [k for k in ("array", "object") if any(map(shape.values, KEYWORDS_OF_KIND[k]))]
            if not kinds and not any(other.declared() for other in sometimes):
                return ANY
            kinds = kinds or ["object"]
        types: list[Type] = []
        for kind in kinds:
            if kind == "array":
                types.append(self._array(shape, place))
            elif kind != "object":
                formats = shape.values("format") if kind == "string" else []
                types.append(Plain(_CLASSES[kind], str(formats[0]) if formats else ""))
            elif not isinstance(body := self._object(shape, sometimes, place), Record):
                types.append(body)
            elif len(kinds) == 1:
                return body
            else:
                types.append(self._define(place, body))
        return model.union(types)

    def _array(self, shape: Shape, place: _Place) -> Type:
        longest = min(shape.values("maxItems"), default=math.inf)
        length = int(min(shape.prefix_length(), longest))
        prefix = [self.read(Shape.of(*shape.item(index)), place.item()) for index in range(length)]
        rest: Type = NEVER
        if longest > length or not prefix:
            nodes = shape.item(length) or shape.subschemas("unevaluatedItems")
            rest = self.read(Shape.of(*nodes), place.item())
        as_list = model.list_of(item := model.union([*prefix, rest]))
        # What arrives is always a list, so only an input can be typed as a tuple.
        if prefix and self._is_input:
            tuples = [tuple(prefix)] + ([] if rest in (ANY, NEVER) else [(item, Plain("..."))])
            return model.union([*(model.Generic("tuple", items) for items in tuples), as_list])
        return as_list

    def _object(self, shape: Shape, sometimes: list[Shape], place: _Place) -> Record | Type:
        extras = self._extras(shape, place)
        declared, required = shape.declared(), shape.required()
        keys = declared.union(*(other.declared() for other in sometimes))
        if not keys and extras != NEVER:
            return model.dict_of(extras)
        if self._in_outline and self._records_open:
            return model.dict_of(ANY)
        fields = []
        self._records_open += 1
        for key in sorted(keys | required, key=lambda key: (key not in required, key)):
            owners = [s for s in sometimes if key not in declared and key in s.declared()]
            schemas = [owner.member(key) for owner in owners or [shape]]
            type_ = model.union(self.read(Shape.of(*n), place.step(pascal(key))) for n in schemas)
            if type_ != NEVER or key in required:
                fields.append(Field(key, type_, key in required, _field_doc(schemas[0])))
        self._records_open -= 1
        has_extras = extras not in (ANY, NEVER) or bool(shape.patterned())
        return Record(tuple(fields), extras if has_extras else None)

    def _extras(self, shape: Shape, place: _Place) -> Type:
        """The type of the values under keys that `properties` doesn't name."""
        groups = [[node] for node in shape.patterned()]
        rest = shape.subschemas("additionalProperties") or shape.subschemas("unevaluatedProperties")
        return model.union(
            self.read(Shape.of(*nodes), place.step("Value")) for nodes in [*groups, rest]
        )


def _settle_choices(shape: Shape) -> tuple[Shape, list[Shape]]:
    """The shape with only the choices worth a union, and the parts that apply only sometimes."""
    kept: list[Choice] = []
    variants = 1
    passed_over: list[Node] = []
    for choice in shape.choices:
        options = choice.options
        if all(_only_requires(option) for option in options):
            continue
        if kept and variants * len(options) > _MAX_VARIANTS:
            passed_over += options
        else:
            kept.append(choice)
            variants *= len(options)
    sometimes = shape.conditional_parts(*passed_over)
    return (shape if kept == shape.choices else replace(shape, choices=kept)), sometimes


def _only_requires(node: Node) -> bool:
    return isinstance(node.schema, dict) and node.schema.keys() == {"required"}


def _tag(shape: Shape) -> str:
    """A word that tells this variant from its siblings: its constant property."""
    for rule in reversed(shape.rules):
        for key in sorted(rule.get("properties", ())):
            match Shape.of(rule.child(rule.schema["properties"][key])).constants():
                case [str(value)]:
                    return pascal(value[:40])
    return ""


def _constant(value: Any) -> Type:
    if isinstance(value, str):
        return model.Constants((string(value),))
    if isinstance(value, int):
        return model.Constants((repr(value),))
    if isinstance(value, list):
        return model.list_of(ANY)
    if isinstance(value, dict):
        return model.dict_of(ANY)
    return model.NONE if value is None else Plain("float")


def _deserves_alias(body: Type, shape: Shape, in_outline: bool) -> bool:
    if isinstance(body, model.Constants) and not in_outline:
        return bool(shape.name) or sum(len(source) + 2 for source in body.sources) > _LONG_LITERAL
    if isinstance(body, model.Union) and shape.name and not in_outline:
        return True
    # Spelled out at each use, a shared type could double in length with each level.
    return shape.is_referenced and model.size(body) > _LARGE_TYPE


def _merge(records: list[Record]) -> Record:
    """One record that allows whatever any of these does."""
    by_key: dict[str, list[Field]] = {}
    for field in (field for record in records for field in record.fields):
        by_key.setdefault(field.key, []).append(field)
    fields = [
        Field(
            key,
            model.union(field.type for field in same),
            required=sum(field.required for field in same) == len(records),
            doc=same[0].doc,
        )
        for key, same in by_key.items()
    ]
    extras = [record.extras for record in records if record.extras]
    fields.sort(key=lambda field: (not field.required, field.key))
    return Record(tuple(fields), model.union(extras) if extras else None)


def _description(node: Node) -> str:
    description = node.get("description")
    return description.strip() if isinstance(description, str) else ""


def _field_doc(nodes: list[Node]) -> str:
    if not nodes:
        return ""
    node = nodes[0]
    places = [node, *(node.child(option) for option in node.get("anyOf", ()))]
    doc = next(filter(None, map(_description, places)), "")
    if (default := node.get("default")) is not None:
        shown = json.dumps(default, ensure_ascii=False, sort_keys=True)
        if len(shown) <= 80:
            doc = f"{doc} (default: {shown})" if doc else f"Default: {shown}."
    return doc
