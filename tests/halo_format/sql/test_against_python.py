"""Filters, groups and joins give what plain Python gives."""

import operator
import sqlite3
import statistics
from collections import defaultdict

from hypothesis import given, settings
from hypothesis import strategies as st

from halo_format import HaloSession
from support.halo_values import TEXT

NUMBERS = st.integers(-50, 50) | st.integers(-200, 200).map(lambda n: n / 4)
ROWS = st.lists(
    st.fixed_dictionaries({"k": st.integers(0, 4), "s": TEXT, "n": st.none() | NUMBERS}),
    min_size=1,
    max_size=70,
)
OPERATORS = {"<": operator.lt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne}


def rows_of(sql, *values):
    session = HaloSession()
    for value in values:
        session.ingest("tool", {}, value)
    return [tuple(row.values()) for row in session.value(sql)]


def spelled(text):
    return "'" + text.replace("'", "''") + "'"


@settings(max_examples=40)
@given(ROWS, st.sampled_from(list(OPERATORS)), NUMBERS)
def test_filters(rows, sign, bound):
    text = rows[0]["s"].replace("\0", "")
    sql = f"SELECT s, n FROM m1 WHERE n {sign} {bound} OR s = {spelled(text)}"
    assert rows_of(sql, rows) == [
        (row["s"], row["n"])
        for row in rows
        if (row["n"] is not None and OPERATORS[sign](row["n"], bound)) or row["s"] == text
    ]


@settings(max_examples=40)
@given(ROWS)
def test_groups(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[row["k"]] += [] if row["n"] is None else [row["n"]]
    sql = "SELECT k, count(n), sum(n), sum(n) / count(n), median(n) FROM m1 GROUP BY k ORDER BY k"
    assert rows_of(sql, rows) == [
        (k, len(ns), sum(ns), sum(ns) / len(ns), statistics.median(ns))
        if ns
        else (k, 0, *[None] * 3)
        for k, ns in sorted(groups.items())
    ]


@settings(max_examples=30)
@given(ROWS, ROWS)
def test_joins(left, right):
    table = {"columns": ["k", "s", "n"], "rows": [[row[key] for key in "ksn"] for row in right[:9]]}
    sql = "SELECT a.s, b.n FROM m1.x a JOIN m2 b USING (k) ORDER BY a.rowid, b.rowid"
    expected = [(a["s"], b["n"]) for a in left for b in right[:9] if a["k"] == b["k"]]
    assert rows_of(sql, {"x": left}, table) == expected


@settings(max_examples=150)
@given(st.text("aAb%_*?!.\n", max_size=5), st.text("aAb%_*?!.\n", max_size=5))
def test_the_functions_that_we_replace_agree_with_sqlite_s_own(text, other):
    a, b = spelled(text), spelled(other)
    sql = (
        f"SELECT {a} LIKE {b}, {a} LIKE {b} || 'a' ESCAPE '!', {a} GLOB {b}, instr({a}, {b}),"
        f" replace({a}, {b}, 'x'), trim({a}, {b}), ltrim({a}), upper({a}), instr(12,"
        " 2), lower(NULL)"
    )
    database = sqlite3.connect(":memory:")
    expected = database.execute(sql).fetchall()
    database.close()
    assert rows_of(sql) == expected
