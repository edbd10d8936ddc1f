import copy
import json

import pytest
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from referencing import Registry

from halo_format.hosts import admitting_maps
from support.data import shared_files

MAP = {"halo_map": '[halo] map "m1"'}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
NUMBER = {"type": "number"}


def accepts(schema, value):
    validator = validator_for(schema, default=Draft202012Validator)
    return validator(schema, registry=Registry()).is_valid(value)


def holding(**properties):
    return {"type": "object", "properties": properties, "additionalProperties": False}


@pytest.mark.parametrize(
    "schema",
    [
        holding(a=NUMBER),
        holding(a={"$ref": "#/$defs/n"}) | {"$defs": {"n": NUMBER}},
        holding(a={"$ref": "#/properties/default"}, default={"$ref": "#/properties/b"}, b=NUMBER),
        holding(a={"$ref": "#/$defs/n"}, b=NUMBER) | {"$defs": {"n": {"$ref": "#/properties/b"}}},
        holding(a={"$ref": "urn:x#/properties/b"}, b=NUMBER) | {"$id": "urn:x"},
        holding(a={"$ref": "#n"}, b={"$anchor": "n", **NUMBER}),
        holding(a={"$id": "urn:a", "$ref": "#/properties/n", "properties": {"n": NUMBER}}),
        {"$schema": DRAFT_7, "$ref": "#/definitions/o", "definitions": {"o": holding(a=NUMBER)}},
    ],
)
def test_references_still_lead_where_they_did(schema):
    before = copy.deepcopy(schema)
    widened = admitting_maps(schema)
    assert [accepts(widened, value) for value in (MAP, {"a": 1}, {"a": "1"})] == [True, True, False]
    assert schema == before


def test_a_recursive_schema_admits_a_map_at_its_root_only():
    widened = admitting_maps(holding(child={"$ref": "#"}))
    assert accepts(widened, {"child": {"child": {}}})
    assert not accepts(widened, {"child": MAP})


def test_data_that_looks_like_a_reference_is_kept():
    assert accepts(admitting_maps(holding(a={"const": {"$ref": "#"}})), {"a": {"$ref": "#"}})


def test_a_schema_for_an_array_admits_a_map():
    widened = admitting_maps({"type": "array"})
    assert [accepts(widened, value) for value in (MAP, [], {})] == [True, True, False]


@pytest.mark.parametrize("path", shared_files("contracts/*.json"))
def test_real_output_schemas_admit_a_map_and_keep_their_root_type(path):
    contract = json.loads(path.read_bytes())
    for tool in contract["tools"]:
        if schema := tool.get("outputSchema"):
            widened = admitting_maps(schema)
            assert accepts(widened, MAP) and widened["type"] == "object"
            assert accepts(widened, {}) == accepts(schema, {})
