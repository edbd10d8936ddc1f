import io

import pytest
from mcp.types import ElicitRequestFormParams, ElicitRequestURLParams

from holon_types.commands.call.terminal import Terminal

FIELDS = {
    "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}, {"const": "l"}]},
    "extras": {"type": "array", "items": {"enum": ["milk", "ice"]}, "default": ["milk", "ice"]},
    "hot": {"type": "boolean", "title": "Hot", "default": True},
    "note": {"type": "string", "description": "For the \x1b[2Jbar."},
}


def answer(monkeypatch, question, typed):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    return Terminal("cafe.order").ask(question)


def test_a_form_shows_its_choices_and_reads_each_type(monkeypatch, capsys):
    schema = {"type": "object", "properties": FIELDS, "required": ["size"]}
    question = ElicitRequestFormParams(message="Which?", requested_schema=schema)
    result = answer(monkeypatch, question, "s\nice, milk\nn\n\n")
    assert result.content == {"size": "s", "extras": ["ice", "milk"], "hot": False}
    assert capsys.readouterr().err.splitlines() == [
        "cafe.order asks: Which?",
        "  size (s = Small / l): ",
        "  extras (milk / ice; separated by commas; default milk, ice): ",
        "  Hot (yes/no; default yes): ",
        "  For the \\x1b[2Jbar.",
        "  note (optional): ",
    ]


@pytest.mark.parametrize(("typed", "action"), [("y\n", "accept"), ("\n", "decline")])
@pytest.mark.parametrize(
    "question",
    [
        ElicitRequestURLParams(message="Pay.", url="https://pay.example.com"),
        ElicitRequestFormParams(message="Sure?", requested_schema={"type": "object"}),
    ],
)
def test_a_question_without_fields_needs_a_yes(monkeypatch, question, typed, action):
    assert answer(monkeypatch, question, typed).action == action
