import json

import pytest

from halo_format import HaloSession
from halo_format._readers import holds_data
from support.halo_values import ask, refs_in

GIT_LOG = """\
commit 1234567890123456789012345678901234567890 (HEAD -> main)
Merge: abc1234 def5678
Author: Ada <ada@example.com>
Date:   Mon Jan 1 10:00:00 2024 +0100

    Fix: the thing

    Author: not a field
    Signed-off-by: Bo

commit abcdef7890123456789012345678901234567890
Author: Bo <bo@example.com>
Date:   Sun Dec 31 09:00:00 2023 +0100

    Start
"""
DUCKDB = """\
┌───────┬─────────┐
│  id   │  name   │
│ int32 │ varchar │
├───────┼─────────┤
│     1 │ a │ b   │
│  NULL │ NULL    │
├───────┴─────────┤
│ 2 rows          │
└─────────────────┘
"""
PODS = """\
NAME    READY   RESTARTS     AGE
web-1   1/1     0            2d
db-0    0/1     3 (1m ago)   5h
"""


def session_with(text):
    session = HaloSession()
    session.ingest("tool", {}, text, parse=False)
    return session


def read(text, ref="data(m1)"):
    return ask(session_with(text), ref)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("zip,n\n0171,1\n150,2\n", [{"zip": "0171", "n": 1}, {"zip": "150", "n": 2}]),
        ("zip,n\n150,1\n12227-000,NA\n", [{"zip": "150", "n": 1}, {"zip": "12227-000", "n": None}]),
        ("land,tel\nNA,+47\nNO,+1\n", [{"land": "NA", "tel": "+47"}, {"land": "NO", "tel": "+1"}]),
        ('a,n\nx,"1,200"\ny,7\n', [{"a": "x", "n": "1,200"}, {"a": "y", "n": "7"}]),
        ("\ufeffa, b\r\n1, 2\r\n3, 4\r\n", [{"a": 1, "b": 2}, {"a": 3, "b": 4}]),
        (f"a,n\nx,{2**70}\ny,1\n", [{"a": "x", "n": 2**70}, {"a": "y", "n": 1}]),
        ("Contents of http://x/a.csv:\na,b\n1,2\n3,4\n", [{"a": 1, "b": 2}, {"a": 3, "b": 4}]),
        (
            "Here:\n```yaml\nland: no\non: [push]\nmode: 0755\n```",
            {"land": "no", "on": ["push"], "mode": "0755"},
        ),
        (
            "a: &x {k: 1, j: 1}\nb:\n  <<: *x\n  j: 2\n",
            {"a": {"k": 1, "j": 1}, "b": {"k": 1, "j": 2}},
        ),
        ("a: !Ref Bucket\nb: !!python/name:os.system ''\n", {"a": {"!Ref": "Bucket"}, "b": ""}),
        ('a, b\nx, "y z"\nw, v\n', [{"a": "x", "b": "y z"}, {"a": "w", "b": "v"}]),
        ("|a|b|\r|---|---|\r|1|2|\r", [{"a": 1, "b": 2}]),
        ("a = 1979-05-27\n[b]\nc = nan\n", {"a": "1979-05-27", "b": {"c": None}}),
        (
            "[Row(id=1, u=UUID('0-1'), n=nan, d=Decimal('-1.50'))]",
            [{"id": 1, "u": "0-1", "n": None, "d": -1.5}],
        ),
        (
            "<a><b><c>1</c><c>2</c></b><b k='x'>t<c>3</c></b></a>",
            {"a": {"b": [{"c": [1, 2]}, {"k": "x", "c": [3], "text": "t3"}]}},
        ),
        ("a | b\n--|--\nx \\| y | 2\n- | -3\n", [{"a": "x | y", "b": 2}, {"a": "-", "b": -3}]),
        (" id | s\n----+---\n  1 | x\n(1 row)\n", [{"id": 1, "s": "x"}]),
        (DUCKDB, [{"id": 1, "name": "a │ b"}, {"id": None, "name": None}]),
        (
            PODS,
            [
                {"NAME": "web-1", "READY": "1/1", "RESTARTS": "0", "AGE": "2d"},
                {"NAME": "db-0", "READY": "0/1", "RESTARTS": "3 (1m ago)", "AGE": "5h"},
            ],
        ),
    ],
    ids=lambda each: str(each)[:20],
)
def test_what_a_text_holds(text, value):
    assert json.dumps(read(text)) == json.dumps({"ok": True, "value": value})


def test_a_git_log():
    first, second = read(GIT_LOG)["value"]
    assert first["message"] == "Fix: the thing\n\nAuthor: not a field\nSigned-off-by: Bo"
    assert (first["commit"], first["Author"]) == ("1234567890" * 4, "Ada <ada@example.com>")
    assert (second["Merge"], second["message"]) == (None, "Start")


@pytest.mark.parametrize(
    ("text", "count", "hint"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a": ', 2, "line 3"),
        ('INFO {"a": 1}\nINFO {"a": 2}\n', 2, "2 JSON values"),
        ('{"a": 1, "a": 2}', 1, '"a" twice'),
        ('{"amount": 1234567890.123456789012}', 1, "1234567890.123456789012"),
        ("a,n\nx,0.123456789012345678901\ny,1\n", 2, "rounded"),
        ("a,n\nx,1\ny,2\nTotal,3\n", 3, "row of totals"),
        ("x,1\ny,2\nz,3\n", 2, "data(m1, ',', 0)"),
        ("a;n\nx;1.234\ny;2.000\n", 2, "not as thousands"),
        ("|a|\n|---|\n|1|\n\ntext\n\n|b|\n|---|\n|1|\n|2|\n", 2, "data(lines(m1, 1, 3))"),
    ],
)
def test_a_doubtful_reading_has_a_hint(text, count, hint):
    answer = read(text, "length(data(m1))")
    assert answer["value"] == count
    assert hint in answer["hint"]


@pytest.mark.parametrize(
    ("text", "ref", "value"),
    [
        ("n\n1\n2\n", "data(m1, 'csv')[].n", [1, 2]),
        ("a\tb,c\n1\t2,3\n", "data(m1, 'TSV')", [{"a": 1, "b,c": "2,3"}]),
        ("- a\n- b\n", 'data(m1, "yaml")', ["a", "b"]),
        ("x,1\ny,2\n", "data(m1, 'csv', 0)[].column_2", [1, 2]),
        ("made,today\n\na,b\n1,2\n", "data(m1, 'csv', 3)", [{"a": 1, "b": 2}]),
        ("made,today\na,b\n1,2\n", "csv(m1, 2)", [{"a": "1", "b": "2"}]),
        ("text\n|a|\n|---|\n|1|\n", "data(lines(m1, 2, 4))", [{"a": 1}]),
        ("name,\nann,admin\nbob,user\n", "csv(m1)[].name", ["ann", "bob"]),
        ("name,,\nann,admin,x\nbob,user,y\n", "data(m1)[].name", ["ann", "bob"]),
        (
            "id,amt\na,900\nb,NaN\nc,5\nd,30\n",
            "sort_by(csv(m1), &to_number(amt))[].id",
            list("cdab"),
        ),
        ("id,amt\nb,NaN\na,900\nc,5\n", "max_by(csv(m1), &to_number(amt)).id", "a"),
        ("a,b\n1," + "x" * 200_000 + "\n", "length(data(m1, 'csv')[0].b)", 200_000),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_ref_can_say_how_to_read(text, ref, value):
    assert read(text, ref)["value"] == value


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "format", "hint"),
    [
        (LAUGHS, "yaml", "aliases expand"),
        ("a: &x [*x]\nb: 1\n", "yaml", "no anchor"),
        ("a: 1\nb: 2\na: 3\n", "yaml", "repeats the key"),
        ("a: " + "[" * 5000 + "\nb: 1", "yaml", "nest"),
        ('<!DOCTYPE a [<!ENTITY x "y">]><a><b>&x;</b></a>', "xml", "never expanded"),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a><b>&x;</b></a>', "xml", "never expanded"),
        ("<a>" * 5000 + "</a>" * 5000, "xml", "nested"),
        ("[{'a': __import__('os').getpid()}]", "python", "holds the code"),
        ("[{'a': 9**9**9}]", "python", "holds the code"),
        ("[" * 5000 + "'a'" + "]" * 5000, "python", "not a Python literal"),
        ("[{'a': 1}, {'a': ", "python", "not a Python literal"),
        ("a" + ".a" * 5000 + " = 1", "toml", "100 parts"),
        ('Result: [{"a": 1}, {"a": 2}, {"a', "json", "not JSON"),
        ("Result: " + json.dumps([{"a": [1, 2]}] * 99)[:-9], "json", "JSON"),
        ('name = "broken\nhosts = ["a", "b"]\n', "toml", "not TOML"),
        ("a,b", "excel", "Formats: "),
    ],
    ids=lambda each: each[:16],
)
def test_unsafe_or_broken_text_is_refused_and_no_map_offers_it(text, format, hint):
    session = session_with(text)
    assert hint in ask(session, f"data(m1, '{format}')")["hint"]
    assert "data(m1)" not in session.shape_map("m1")


LONG_TEXTS = {
    "a Python literal": lambda: str(
        [{"id": n, "s": "}, {" * (n % 9 == 0) or "x" * 30} for n in range(16_000)]
    ),
    "JSON Lines": lambda: f'{{"id": 0, "s": "{"x" * 60}"}}\n' * 16_000 + "cut {",
    "CSV": lambda: "id,s\n" + f"1,{'x' * 70}\n" * 15_999 + '2,"open',
}


@pytest.mark.parametrize("title", LONG_TEXTS)
def test_a_long_text_is_judged_by_its_start_and_read_to_its_end(title):
    session = session_with(LONG_TEXTS[title]())
    shown = session.shape_map("m1")
    assert f"data(m1)  {title}  array of object  (judged by the first" in shown
    assert session.value("SELECT count(id) n FROM data(m1)") == [{"n": 16_000}]


def test_a_text_too_large_for_jmespath_leads_to_sql(monkeypatch):
    monkeypatch.setattr("halo_format._session.describe._MAX_FOR_JMESPATH", 100)
    session = session_with("id,full name\n" + "1,x\n" * 2000)
    refs = list(refs_in(session.shape_map("m1")))
    assert 'SELECT "full name" FROM data(m1) LIMIT 9' in refs
    assert all(ask(session, ref)["ok"] for ref in refs)


@pytest.mark.parametrize(
    "text",
    [
        "### Page\n- URL: http://x\n```yaml\n"
        + '- generic [ref=e1]:\n  - link "a" [ref=e2]:\n    - /url: /a\n' * 20
        + "```",
        "# Title\n\n"
        + "Some words, and more words, in a sentence.\n" * 40
        + '```json\n{"a": 1}\n```',
        "Note: this is prose.\nIt goes on, and on.\nWarning: it has colons.\n" * 9,
        "import os, sys\n" + "def f(a, b):\n    return a, b\n" * 20,
        "[INFO] started [a]\n[INFO] stopped [b]\n" * 20,
        "<!doctype html>\n<html><body><p>Hi</p></body></html>",
        "It cannot be simplified, but here it is:\n" + "<p>One thing, and another.</p>\n" * 30,
    ],
    ids=["snapshot", "manual", "prose", "code", "log", "page", "introduced"],
)
def test_a_document_holds_no_data(text):
    assert not holds_data(text)
