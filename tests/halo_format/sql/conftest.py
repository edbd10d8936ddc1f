import pytest

from halo_format import HaloSession

KEYS = ["id", "name", "on", "zip", "pay", "tags", "home", "at", "odd", "order"]
ROWS = [
    [1, "Ada", True, "0171", "1,200", ["a", "b"], {"city": "Oslo", "n": 7}, 1517966773840, 5, 2],
    [2, "Émile", False, "90210", "7", [], {"city": "Bodø", "n": 9}, 1517966773841, "N/A", 1],
    [4, "Cy", None, "5", "", ["b"], None, 1517966773842, 1],
]
PEOPLE = [dict(zip(KEYS, row, strict=False)) for row in ROWS]
MAPS = [
    {"people": PEOPLE, "ids": [1, 4], "total": 3},
    "id,amt,note\n1,900,\n2,NaN,x\n4,5.5,y\n",
    "boot\nERROR disk id=7\nok\nERROR net id=12\n",
    {"columns": ["id", "n"], "rows": [[1, 3], [2, 4]]},
    [{"id": 1, "ID": "a", "big": 2**70 + 1}, {"id": 2, "ID": "b", "big": 2**70}],
    [{"a": 1, "tags": [5, 6]}, None, {"b": "late"}],
    [{"day": "2024-01-05T10:00Z", "us": "01/05/2024"}, {"day": "2024-02-01T08:00Z", "us": None}],
    {"columns": ["n"], "index": [0, 1], "data": [[1], [2]]},
    [
        {"id": "9", "cost": "0.10", "py": "3.9", "ts": "1767000000.000100", "body": '{"a": [7]}'},
        {"id": "10", "cost": "0.21", "py": "3.10", "ts": "1767000000.000020", "body": '{"a": []}'},
        {"id": "100", "cost": None, "py": "3.1", "ts": "999999999.000001", "body": None},
    ],
    [
        {"o": {"id": 1, "ID": "a", "big": 2**70 + 1, "fee": "$1.50"}, "any": [1, "a"], "j": {}},
        {"o": {"id": 2, "big": None, "fee": "$10.00"}, "any": [{"k": 2}], "j": [3]},
    ],
]


@pytest.fixture(scope="module")
def session():
    session = HaloSession()
    for value in MAPS:
        session.ingest("tool", {}, value)
    return session
