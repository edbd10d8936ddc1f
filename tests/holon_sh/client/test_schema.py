import json

import pytest

from holon._schema.validator import Validator, schema_problem
from support.data import shared_files

DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize("path", shared_files("json-schema-suite/draft*/*.json"))
def test_the_json_schema_suite_passes_but_for_remote_references(path):
    for group in json.loads(path.read_text(encoding="utf-8")):
        schema = group["schema"]
        if path.parent.name == "draft7" and isinstance(schema, dict):
            schema = {"$schema": DRAFT_7, **schema}
        if problem := schema_problem(schema):
            assert "localhost:1234" in problem, group["description"]
            continue
        validator = Validator(schema)
        for case in group["tests"]:
            misfit = validator.misfit(case["data"])
            assert (misfit is None) == case["valid"], (group["description"], case["description"])
            assert misfit is None or misfit.describe("it")


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"type": "strnig"}, "invalid at #/type"),
        ({"properties": {"a": {"$ref": "#/$defs/gone"}}}, "a $ref leads nowhere"),
        ({"pattern": r"a\Z", "items": {"$ref": "#/$defs/gone"}}, ""),
        ({"$schema": "https://example.com/mine"}, "dialect 'https://example.com/mine'"),
        ([], "an object or a boolean"),
    ],
)
def test_a_broken_schema_is_explained_in_one_line(schema, words):
    problem = schema_problem(schema)
    assert words in problem
    assert "\n" not in problem


def test_a_reference_is_never_fetched(gateway, tmp_path):
    file = tmp_path / "string.json"
    file.write_text('{"type": "string"}', encoding="utf-8")
    for place in (gateway.url, file.as_uri()):
        assert "out of the document" in schema_problem({"$ref": place})
        assert schema_problem({"pattern": r"a\Z", "items": {"$ref": place}})
    assert gateway.seen == []


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"items": [{"type": "string"}]}, ["a", 1], [1]),
        ({"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"$schema": "https://json-schema.org/draft-07/schema", "type": "string"}, "a", 1),
        ({"pattern": r"^(?#a comment)a+\Z"}, "aa", "ab"),
        ({"pattern": r"^\p{Lu}(?!x)"}, "Éa", "éa"),
        ({"pattern": r"^[\w-.]+$"}, "a-b.c", "a,b"),
        ({"not": {"pattern": r"^[.-\d\s-]{2}{,$"}}, "/1{,", "-1{,"),
        ({"patternProperties": {r"^[\w-.]+$": {"type": "null"}}}, {"a,": 1}, {"a-": 1}),
        ({"pattern": "(", "maxLength": 1}, "a", "ab"),
        ({"patternProperties": {"(": False}, "maxProperties": 1}, {"a": 1}, {"a": 1, "b": 2}),
        ({"maxLength": 1}, "\ud800", "\ud800\ud800"),
        ({"type": "integer", "maximum": 10**30}, 10**30, 10**30 + 1),
        ({"multipleOf": 0.01}, 19.99, 19.995),
        ({"$schema": DRAFT_7, "type": "string", "format": "email"}, "no address", 1),
        ({"$schema": DRAFT_7, "type": "string", "contentEncoding": "base64"}, "a b!", 1),
    ],
)
def test_what_real_servers_write_is_understood(schema, good, bad):
    validator = Validator(schema)
    assert validator.is_valid(good)
    assert not validator.is_valid(bad)


def tagged(tag, **properties):
    return {"type": "object", "properties": {"kind": {"const": tag}, **properties}}


SHAPES = {"oneOf": [tagged("dot"), tagged("line", length={"type": "number"})]}


@pytest.mark.parametrize(
    ("schema", "value", "words"),
    [
        ({"type": ["null", "string"]}, 7, "it must be a string or None, got 7"),
        (
            {"anyOf": [{"type": "string"}, {"type": "null"}]},
            7,
            "it must be a string or None, got 7",
        ),
        ({"anyOf": [{"minimum": 9}, {"type": "null"}]}, 7, "it must be at least 9, got 7"),
        ({"items": {"required": ["a b"]}}, [{}], '[0]["a b"] is required'),
        (
            {"enum": ["open", "paid"]},
            "payd",
            "it must be one of 'open', 'paid', got 'payd'; did you mean 'paid'?",
        ),
        (
            {"properties": {"colour": {}}, "additionalProperties": False},
            {"color": 1},
            "color is not a declared key; did you mean 'colour'?",
        ),
        (SHAPES, {"kind": "line", "length": "2"}, "length must be a number, got '2'"),
        (SHAPES, {"kind": "arc"}, "kind must be 'dot' or 'line', got 'arc'"),
        (SHAPES, {}, "it must be a match for exactly one of its alternatives, got {}"),
    ],
)
def test_a_misfit_names_the_place_and_what_belongs_there(schema, value, words):
    assert Validator(schema).misfit(value).describe("it") == words


@pytest.mark.parametrize("schema", [{"type": "null"}, {"not": {}}, {"maxItems": 1}])
def test_a_huge_value_makes_a_short_message(schema):
    assert len(Validator(schema).misfit(["x" * 5000] * 100).describe("it")) < 500


@pytest.mark.parametrize("schema", [{"$ref": "#"}, {"allOf": [{"$ref": "#"}]}])
def test_a_schema_that_is_only_itself_does_not_crash(schema):
    assert schema_problem(schema) or Validator(schema).is_valid(1)


@pytest.mark.parametrize(
    "limits",
    [{"type": "number"}, {"enum": [1]}, {"$ref": "#/$defs/n"}, {"allOf": [{"$ref": "#/$defs/n"}]}],
)
def test_openapis_nullable_allows_null_and_nothing_else(limits):
    fields = {"default": {**limits, "nullable": True}, "nullable": {**limits, "nullable": False}}
    validator = Validator({"properties": fields, "$defs": {"n": {"type": "number"}}})
    assert validator.is_valid({"default": None}) and validator.is_valid({"default": 1})
    assert not validator.is_valid({"default": "1"})
    assert not validator.is_valid({"nullable": None})


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        ({"oneOf": [{"type": "string", "pattern": "("}, {"const": "a"}]}, "a", 1),
        ({"not": {"pattern": "("}, "maxLength": 1}, "a", "ab"),
        ({"if": {"pattern": "("}, "then": False, "maxLength": 1}, "a", "ab"),
        ({"pattern": r"^[\w-.]\e$"}, ".e", ".f"),
    ],
)
@pytest.mark.parametrize("name", ["a", "not"])
def test_a_pattern_turns_off_no_other_check(name, rule, good, bad):
    validator = Validator({"properties": {name: rule, "count": {"type": "integer"}}})
    assert validator.is_valid({name: good})
    assert not validator.is_valid({name: bad}) and not validator.is_valid({"count": "1"})
