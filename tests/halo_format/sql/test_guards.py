import subprocess
import sys

import pytest

from halo_format import HaloSession
from halo_format._session import session as session_module
from support.halo_values import ask

ENDLESS = "WITH RECURSIVE c(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM c)"
LONG = "WITH t(a, b) AS (SELECT printf('%.*c', 3000000, 'a'), printf('%.*c', 1500000, 'a') || 'b')"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1; ATTACH '{file}' AS x",
        "SELECT 1; VACUUM INTO '{file}'",
        "ATTACH '{file}' AS x",
        "WITH t AS (SELECT 1) DELETE FROM m4",
        "WITH t AS (SELECT 1 FROM m4) INSERT INTO m4 VALUES (1, 2)",
        "SELECT load_extension('{file}')",
        "SELECT * FROM sqlite_master",
        "SELECT * FROM pragma_database_list()",
        "SELECT 'x' IN pragma_module_list",
        "SELECT zeroblob(1000000000)",
        "SELECT fts3_tokenizer('simple')",
        "SELECT ?1",
    ],
)
def test_sql_can_only_read_maps(session, sql, tmp_path):
    assert not ask(session, sql.format(file=tmp_path / "file"))["ok"]
    assert not list(tmp_path.iterdir())
    assert session.value("SELECT count(*) n FROM m4") == [{"n": 2}]


def test_sql_cannot_read_another_session(session):
    assert ask(HaloSession(session.store), "SELECT * FROM m4")["error"] == "UnknownHandle"


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        (f"{ENDLESS} SELECT count(*) FROM c", "ran past"),
        (f"{ENDLESS} SELECT n FROM c", "ran past"),
        (f"{ENDLESS} SELECT printf('%.*c', 999999, 'a') || n FROM c ORDER BY 1", "ask for less"),
        (
            "WITH RECURSIVE c(s) AS (VALUES ('a') UNION ALL SELECT s || s FROM c)"
            " SELECT max(s) FROM c",
            "bytes",
        ),
        (f"{LONG} SELECT replace(a, 'a', b) FROM t", "bytes"),
        (f"{LONG} SELECT trim(a, b) FROM t", "trim takes"),
        (
            "SELECT printf('%.*c', 60, 'a') || '!' REGEXP 'x', (printf('%.*c', 60,"
            " 'a') || '!') REGEXP '^(a|aa)+$'",
            "ran past",
        ),
        ("SELECT " + "1 + " * 600 + "1", "2,000 characters"),
        (f"{LONG} SELECT 'a' REGEXP a FROM t", "pattern may be"),
        (f"{LONG} SELECT {', '.join(['a || 1'] * 90)} FROM t", "bytes"),
        ("SELECT x + x + x x FROM (" * 40 + "SELECT 1 x" + ")" * 40, "written out"),
        ("SELECT (SELECT x + x) x FROM (" * 40 + "SELECT 1 x" + ")" * 40, "written out"),
    ],
    ids=range(12),
)
def test_the_limits_of_a_query_hold(session, sql, hint, monkeypatch):
    monkeypatch.setattr(session_module, "MAX_SECONDS", 0.2)
    monkeypatch.setattr("halo_format._query.search.REGEX_SECONDS", 0.1)
    answer = ask(session, sql)
    assert answer.get("error") == "LimitExceeded", answer
    assert hint in answer["hint"]


@pytest.mark.parametrize(
    "test", ["instr(a, b)", "a LIKE '%' || b || '%'", "replace(a, b, '') <> a"]
)
def test_a_search_that_sqlite_takes_minutes_over_is_answered(session, test):
    assert ask(session, f"{LONG} SELECT {test} FROM t").get("rows") == [[0]]


def test_importing_halo_loads_no_parser_and_no_engine():
    program = "import halo_format.hosts, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], encoding="utf-8").split()
    heavy = {"apsw", "yaml", "tomllib", "tomli", "xml", "pyexpat", "html", "csv", "_csv"}
    assert heavy.isdisjoint(loaded)
