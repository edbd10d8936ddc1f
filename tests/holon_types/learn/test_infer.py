import json
import random

import pytest

from holon._schema.validator import Validator
from holon_types.learn.infer import infer, widen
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
