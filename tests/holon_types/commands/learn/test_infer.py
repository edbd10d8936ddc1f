import json
import random

import pytest

from holon._schema.validator import Validator
from holon_types.commands.learn.infer import infer, widen
from support.data import shared_files
from support.projects import record

NUMBER = {"type": "number"}


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ([1, 2], NUMBER),
        (["a", None], {"type": ["string", "null"]}),
        ([None], {}),
        ([[], []], {"type": "array"}),
        ([[], [1]], {"type": "array", "items": NUMBER}),
        ([{"a": 1, "b": 1}, {"a": 1}], record(a=NUMBER, b=NUMBER) | {"required": ["a"]}),
        ([{"sha256": 1, "line2": 1}], record(line2=NUMBER, sha256=NUMBER)),
        ([{"2026-01-01": 1, "2026-01-02": 2}], {"type": "object", "additionalProperties": NUMBER}),
        ([{"ada@example.com": 1}], {"type": "object", "additionalProperties": NUMBER}),
        (
            [{"ada": 1, "bo": 2}, {"cy": 3, "di": 4}],
            {"type": "object", "additionalProperties": NUMBER},
        ),
    ],
)
def test_the_schema_is_cautious(samples, expected):
    assert infer(samples) == expected


@pytest.mark.parametrize("key", ["ann@corp.info", "a@mail.x.co.uk", "cus_NffrFeUfNV2Hib", "U02AB"])
def test_a_key_that_is_data_is_not_stored(key):
    assert list(infer([{key: 1, "id": 1, "x@odata.type": 1}])["properties"]) == [
        "id",
        "x@odata.type",
    ]


def test_widening_keeps_what_a_person_added():
    edited = record(status={"enum": ["open"]}, id={"type": "integer", "description": "Mine."})
    assert widen(edited, [{"id": None, "more": "x"}]) == {
        "type": "object",
        "properties": {
            "status": {"enum": ["open"]},
            "id": {"type": ["integer", "null"], "description": "Mine."},
            "more": {"type": "string"},
        },
        "required": ["id"],
    }


def draw(rng, depth=3):
    match rng.randrange(4 if depth else 1):
        case 0:
            return rng.choice([None, True, 1, 0.5, "secret"])
        case 1:
            return [draw(rng, depth - 1) for _ in range(rng.randrange(3))]
    return {
        key: draw(rng, depth - 1) for key in rng.sample(["a", "b", "c", "1234"], rng.randrange(4))
    }


def test_samples_always_fit_and_never_show():
    rng = random.Random(1)
    for _ in range(500):
        first, later = ([draw(rng) for _ in range(rng.randint(1, 3))] for _ in range(2))
        schema = infer(first)
        assert all(map(Validator(schema).is_valid, first))
        assert all(map(Validator(wider := widen(schema, later)).is_valid, later)), (first, later)
        assert "secret" not in json.dumps(wider)
        assert "1234" not in json.dumps(wider)


@pytest.mark.parametrize("file", shared_files("payloads/*.json"))
def test_real_results_fit_what_is_learned_from_them(file):
    value = json.loads(file.read_bytes())
    assert Validator(infer([value])).is_valid(value)


@pytest.mark.parametrize(
    ("names", "kind"),
    [
        ("id userId user_id ID pk rowCount total_count num_pages number affected_rows", "integer"),
        ("price total paid valid discount account avg_count rows_per_second width", "number"),
    ],
)
def test_only_an_id_or_a_count_is_an_integer(names, kind):
    for name in names.split():
        assert infer([{name: 1}])["properties"] == {name: {"type": kind}}


def test_an_integer_needs_every_sample_whole_and_widens_to_a_number():
    assert infer([{"id": 1}, {"id": 1.5}]) == record(id="number")
    assert widen(record(id="integer"), [{"id": 1.5}]) == record(id="number")
    lists = infer([{"userIDs": [1], "rows": [1]}])["properties"]
    assert (lists["userIDs"]["items"], lists["rows"]["items"]) == ({"type": "integer"}, NUMBER)
    assert infer([{"COUNT(*)": 1}])["additionalProperties"] == {"type": "integer"}


def test_a_tree_is_typed_to_any_depth():
    schema = infer([[{"name": "a"}, {"name": "b", "sub": [{"name": "c"}]}]])
    assert schema["items"]["properties"]["sub"] == {"type": "array", "items": {"$ref": "#/items"}}
    deep = [{"name": "a", "sub": [{"name": "b", "sub": [{"name": 1}]}]}]
    assert not Validator(schema).is_valid(deep)
    assert widen(schema, [deep])["items"]["properties"]["name"] == {"type": ["string", "number"]}


def test_a_list_of_things_that_look_like_their_owner_is_no_tree():
    team = infer([{"name": "a", "members": [{"name": "b"}]}])
    assert team == record(members={"type": "array", "items": record(name="string")}, name="string")


def draw_tree(rng, depth=3):
    node = {key: rng.choice([1, 1, 1, 0.5, None]) for key in ("id", "b") if rng.random() < 0.9}
    for key in ("children", "a b"):
        if depth and rng.random() < 0.6:
            below = [draw_tree(rng, depth - 1) for _ in range(rng.randrange(3))]
            node[key] = below if rng.random() < 0.9 else draw(rng, 1)
    return node


def test_trees_always_fit():
    rng = random.Random(2)
    for _ in range(500):
        samples = [draw_tree(rng) for _ in range(3)]
        schema = infer(samples[:1])
        for count in (1, 2, 3):
            schema = widen(schema, samples[count - 1 : count])
            assert all(map(Validator(schema).is_valid, samples[:count])), samples
