"""tests/fixtures/typing under mypy and pyright: right calls pass, and wrong ones are named."""

import pytest

from support.data import ROOT
from support.projects import holon, mypy_errors, pyright_errors, record, tool, write

FIXTURES = ROOT / "tests" / "fixtures"
STRING, INTEGER = {"type": "string"}, {"type": "integer"}
STRINGS, INTEGERS = ({"type": "array", "items": item} for item in (STRING, INTEGER))
PAIR = {"type": "array", "prefixItems": [STRING, INTEGER], "items": False}
RESERVED = dict.fromkeys(["self", "name", "from"], STRING) | {"arguments": {"type": "boolean"}}
TREE = {"anyOf": [INTEGER, {"const": "leaf"}, {"items": {"$ref": "#/properties/tree"}}]}
AWKWARD = [
    tool("put", {"tree": TREE}),
    tool("list", {"str": STRINGS, "list": INTEGERS}, output=record(list=STRINGS, str="string")),
    tool("str", RESERVED | {"options": INTEGER, "timeout": INTEGER}),
    tool("Literal", {"kind": {"enum": ["a", "b"]}, "path": STRING, "pair": PAIR}),
    *(tool(name) for name in ("a-b", "a.b", "TypeAlias", "Options", "AwkwardStrInput", "Any")),
    {"name": "free", "inputSchema": {"type": "object", "additionalProperties": INTEGER}},
    {"name": "broken", "inputSchema": {"type": 7}, "outputSchema": {"$ref": "#/nowhere"}},
]


@pytest.fixture(scope="module", params=["keywords", "mapping"])
def checked(request, tmp_path_factory):
    """A project that holds the usage file, and the word expected on each line that must fail."""
    project = tmp_path_factory.mktemp(request.param)
    usage = (FIXTURES / "typing" / f"{request.param}.py").read_text(encoding="utf-8")
    write(project, {"usage.py": usage, "awkward.json": AWKWARD, "property.json": [tool("only")]})
    servers = [FIXTURES / "orders", "awkward.json", "property.json"]
    assert holon(project, "generate", *servers, "--call-style", request.param).status == 0
    marks = enumerate((line.partition("  # error: ")[2] for line in usage.splitlines()), 1)
    return project, {("usage.py", number): word for number, word in marks if word}


def test_mypy_names_each_culprit_and_nothing_else(checked):
    project, expected = checked
    errors = mypy_errors(project)
    assert [error for error in errors if error[:2] not in expected] == []
    for place, word in expected.items():
        assert word in " ".join(error[2] for error in errors if error[:2] == place), place


@pytest.mark.outside
def test_pyright_agrees(checked):
    project, expected = checked
    errors = pyright_errors(project)
    assert [error for error in errors if error[:2] not in expected] == []
    assert {error[:2] for error in errors} == expected.keys()
