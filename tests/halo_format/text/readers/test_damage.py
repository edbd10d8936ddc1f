"""Data is read whole, or the answer is an error that names the line and the way to read on."""

import json
import re

import pytest

from halo_format import HaloSession
from support.halo_values import ask, refs_in

ACCESS = '10.0.0.1 - - [10/Oct/2024:13:55:36 -0700] "GET /a HTTP/1.1" 200 12 "-" "curl"\n'
ROWS = {
    "jsonl": ("", '{"id": 1, "s": "x"}\n', ['{"id": 1, "s\n', "Traceback (most recent)\n"]),
    "json in a log": ("", 'INFO got {"id": 1, "s": "some words"}\n', ['INFO got {"id": 1, "s\n']),
    "csv": ("id,s,n\n", "1,x,2\n", ["1,x\n", "1,x,y,2\n", '1,"x,2\n', '1,x,"2\n', "1\n"]),
    "joined csv": ("id,s\n", "1,x\n", ["id,s\n"]),
    "quoted csv": ("id,s\n", '1,"x\ny"\n', ['1,"x"y\n']),
    "markdown": ("|id|s|\n|--|--|\n", "|1|x|\n", ["|1|x|y|\n", "|1\n", "|...|...|\n"]),
    "psql": (" id | s\n----+---\n", "  1 | x\n", [" ... | ...\n"]),
    "columns": (
        "NAME   UP   AGE\n",
        "web    1    3d\n",
        ["...\n", "oops\n", "error: it is gone\n"],
    ),
    "logfmt": ("", 'id=1 msg="a b"\n', ['id=1 msg="a\n', "\0\0\0\n"]),
    "access": ("", ACCESS, [ACCESS[:30] + "\n", ACCESS[:-4] + "\n"]),
    "ls": ("total 8\n", "-rw-r--r-- 1 ada ada 12 Jan  5 10:00 a\n", ["-rw-r--r-- 1 ada\n"]),
    "diagnostics": ("", "a.py:1:2: error: no\n", ["a.py:1\n"]),
    "hits": ("", "a.py:1:import os\n", ["src/a.p\n"]),
}
DOCUMENTS = {
    "yaml": ("kind: List\nrow:\n", "- id: 1\n  s: |\n    words\n    b\n", '- id: "1\n', ""),
    "xml": ("<row><!-- <b> -->\n", "<row><id>1</id><s>words</s></row>\n", "<row></id>\n", "</row>"),
    "toml": ("", "[[row]]\nid = 1\ns = 'words'\n", "id = = 2\n", ""),
}


def session_with(text):
    session = HaloSession()
    session.ingest("tool", {}, text, parse=False)
    return session


def way_on(session, ref, line):
    """The ref that the error offers."""
    answer = ask(session, ref)
    assert not answer["ok"] and f"line {line}:" in answer["hint"]
    return re.search(r"data\(m1[^)]*'partial'\)", answer["hint"])[0]


@pytest.mark.parametrize("after", [0, 30], ids=["last", "middle"])
@pytest.mark.parametrize(
    ("opening", "row", "damage"),
    [(opening, row, each) for opening, row, damage in ROWS.values() for each in damage],
    ids=lambda each: each[:14],
)
def test_a_damaged_row_is_an_error_and_can_be_left_out_on_purpose(opening, row, damage, after):
    session = session_with(opening + row * 600 + damage + row * after)
    line = (opening + row * 600).count("\n") + 1
    partial = way_on(session, "length(data(m1))", line)
    assert way_on(session, "SELECT count(*) FROM data(m1)", line) == partial
    answer = ask(session, f"length({partial})")
    assert answer["value"] == 600 + after and f"line {line}:" in answer["hint"]
    shown = session.shape_map("m1")
    assert partial in shown and all(ask(session, ref)["ok"] for ref in refs_in(shown))


@pytest.mark.parametrize(
    "gap", ["... 40 more", "[Output truncated]", "  ... [4,000 lines omitted] ..."]
)
@pytest.mark.parametrize("name", [name for name in ROWS if name != "json in a log"])
def test_a_line_that_stands_for_others_is_no_summary(name, gap):
    opening, row, _ = ROWS[name]
    session = session_with(f"{opening}{row * 30}{gap}\n")
    partial = way_on(session, "data(m1)", (opening + row * 30).count("\n") + 1)
    assert session.value(f"length({partial})") == 30


@pytest.mark.parametrize("row", ["Name: a\nHome page: b\n\n", "- id: 1\n", 'INFO {"id": "1234"}\n'])
def test_any_text_that_ends_by_saying_that_it_is_cut_is_an_error(row):
    session = session_with(f"{row * 300}[Output truncated]")
    partial = way_on(session, "data(m1)", row.count("\n") * 300 + 1)
    assert session.value(f"length({partial})") == 300 and partial in session.shape_map("m1")


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("markdown", "|1|"),
        ("markdown", "|1|x"),
        ("columns", "we"),
        ("logfmt", "id"),
        ("access", ACCESS[: ACCESS.index('2 "-"')]),
        ("ls", "drwxr"),
        ("diagnostics", "src/"),
    ],
)
def test_a_last_row_that_is_cut_off_is_an_error(name, end):
    opening, row, _ = ROWS[name]
    session = session_with(opening + row * 30 + end)
    partial = way_on(session, "data(m1)", opening.count("\n") + 31)
    assert session.value(f"length({partial})") == 30
    assert session_with(opening + (row * 30).rstrip()).value("length(data(m1))") == 30


def test_a_table_with_fewer_rows_than_it_speaks_of_is_an_error():
    way_on(session_with(" a | b\n---+---\n 1 | x\n 2 | y\n(5 rows)\n"), "data(m1)", 5)


def test_neither_a_second_table_nor_words_beneath_are_rows():
    table = "NAME   AGE\n" + "web    3d\n" * 5
    way_on(session_with(f"{table}\n{table}"), "data(m1)", 8)
    assert session_with(f"{table}\nAll done.\n").value("length(data(m1))") == 5


def test_a_line_that_may_be_the_rest_of_a_row_is_an_error_unless_the_text_settles_it():
    table = " a | b\n---+------\n 1 | some\n   | words\n 2 | x\n"
    session = session_with(table)
    assert session.value(f"length({way_on(session, 'data(m1)', 4)})") == 2
    assert session.value("length(data(m1, 'table'))") == 3
    for text in (f"{table}(3 rows)\n", "|a|b|\n|--|--|\n|1|x|\n| |y|\n|2|z|\n"):
        assert ask(session_with(text), "length(data(m1))") == {"ok": True, "value": 3}


@pytest.mark.parametrize("length", [5000, 1_050_000], ids=["short", "judged by its start"])
@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_that_breaks_off_is_an_error(name, length):
    opening, row, damage, closing = DOCUMENTS[name]
    row = row.replace("words", "word " * 20)
    count = length // len(row)
    session = session_with(opening + row * count + damage + row * 5 + closing)
    rows = ".row" + ".row" * (name == "xml")
    line = (opening + row * count).count("\n") + 1
    assert f"{rows}[].id  number" in session.shape_map("m1")
    partial = way_on(session, f"length(data(m1){rows})", line)
    assert session.value(f"length({partial}{rows})") in (count - 1, count)


def test_a_long_python_list_that_breaks_off_is_an_error():
    rows = str([{"id": n, "s": "x" * 40} for n in range(4000)])
    session = session_with(rows.replace(": 3900,", ": 3900,,"))
    assert 2000 < session.value(f"length({way_on(session, 'length(data(m1))', 1)})") < 4000


def test_the_way_on_keeps_the_ref_s_own_options():
    session = session_with("made today\na;b\n1;2\n3\n4;5\n")
    assert session.value(way_on(session, "data(m1, ';', 2)", 4)) == [
        {"a": 1, "b": 2},
        {"a": 4, "b": 5},
    ]


def test_a_table_that_breaks_off_is_an_error():
    way_on(session_with("|a|b|\n|--|--|\n|1|x|\n|2|x|\n|3|x|\nand\n|4|z|\n"), "data(m1)", 6)


def test_a_spreadsheet_s_padded_notes_and_a_rule_are_no_rows():
    rows = "1,Ada Byron,2\r\n" * 20
    text = f'id,name,n\r\n--,----,--\r\n{rows},,\r\n"Made on Monday, 5 May",,\r\n'
    assert session_with(text).value("data(m1)[].id") == [1] * 20
    way_on(session_with(f"id,name,n\r\n{rows}Made on Monday,,\r\n"), "data(m1)", 22)
    assert session_with(f"id,name,n\r\n{rows}2,,\r\n").value("length(data(m1))") == 21


def test_a_first_row_of_unknowns_is_no_row_of_units():
    assert session_with("a,b\nunknown,unknown\n" + "1,2\n" * 9).value("length(data(m1))") == 10


def test_rows_that_end_early_by_design_are_no_damage():
    session = session_with("id,s,note\n" + ("1,x,y\n" * 20 + "2,z\n") * 3)
    assert ask(session, "data(m1)[20]") == {"ok": True, "value": {"id": 2, "s": "z", "note": None}}


def test_a_scrap_of_json_is_not_a_text_s_data():
    session = session_with("It is so, as they say.\nSee [2, 45] for why.\n" + "More words.\n" * 50)
    assert not ask(session, "data(m1)")["ok"]
    assert session.value("data(m1, 'json')") == [2, 45]
    fenced = session_with("Some words.\n" * 90 + f"```\n{json.dumps({'a': 1})}\n```\n")
    assert fenced.value("data(m1)") == {"a": 1}
