"""Whatever Halo wraps around a query's parts, the rows are those that DuckDB gives for it."""

import random

import duckdb
import pytest

from halo_format import HaloSession
from support.halo_values import ask

ROWS = [[1, 5, "a"], [2, None, "B"], [3, -2, "a"], [4, 7, None], [5, 5, "cd"]]
FORMS = {
    "number": [
        "id", "n", "t.n", '"n"', "3", "({number})", "{number} + {number}", "-({number})",
        "{number} * {number}", "{number} % 3", "abs({number})", "coalesce({number}, 0)",
        "length({text})", "CAST({number} AS INTEGER)", "greatest({number}, {number})",
        "({test})::INT",
        "CASE WHEN {test} THEN {number} ELSE {number} END", "CASE {text} WHEN 'a' THEN 1 END",
        "(SELECT max(u.n) FROM m1 u WHERE u.id < t.id)", "if({test}, {number}, 2)",
    ],
    "text": [
        "s", "t.s", "'a'", "lower({text})", "{text} || {text}", "substr({text}, 2)",
        "'#' || ({number} > 0)", "({text})[1:2]", "ifnull({text}, 'it''s')",
    ],
    "test": [
        "n > 2", "s = 'a'", "{number} <= {number}", "{text} <> {text}", "{text} = 'b'",
        "{number} = '5'", "{text} > 'B'", "NOT ({test})",
        "({test} AND {test})", "({test} OR {test})",
        "{number} IS NOT NULL", "{number} IS NOT DISTINCT FROM {number}",
        "{number} NOT BETWEEN 1 AND {number}", "{text} IN ('a', 'b')", "(id, n) = (1, 5)",
        "{number} IN (SELECT id FROM m1)", "{text} NOT ILIKE 'a!%' ESCAPE '!'",
        "EXISTS (SELECT 1 FROM m1 u WHERE u.n = t.id)",
    ],
    "table": [
        "m1 t", "m1 AS t", "(SELECT * FROM m1) t", "(SELECT id, n + 0 AS n, s FROM m1) t",
        "m1 t LEFT OUTER JOIN (SELECT id k FROM m1) v ON k = t.n",
        "(SELECT * FROM m1 UNION ALL SELECT 6, 1, 'e') t",
    ],
    "query": [
        "SELECT {number}, {text} x FROM {table} WHERE {test} ORDER BY x DESC NULLS LAST, 1, id",
        "SELECT {text} k, sum({number}), count(*) FILTER (WHERE {test}) FROM {table} GROUP BY k",
        "SELECT id, {text}, min({number}) FROM {table} GROUP BY 1, 2, n, s HAVING {test}",
        "SELECT rank() OVER (PARTITION BY {test} ORDER BY {text}), id FROM {table} ORDER BY 2",
        "SELECT sum({number}) OVER w FROM {table} WINDOW w AS (ORDER BY id ROWS 1 PRECEDING)",
        "WITH c(a, b) AS (SELECT {number}, {text} FROM {table}) SELECT max(a), min(b) FROM c",
        "SELECT {number} v FROM {table} EXCEPT SELECT {number} FROM {table} ORDER BY v OFFSET 1",
    ],
}  # fmt: skip


class Parts(dict):
    def __init__(self, chance, depth):
        self.chance, self.depth = chance, depth

    def __missing__(self, kind):
        forms = FORMS[kind] if self.depth else FORMS[kind][:2]
        return self.chance.choice(forms).format_map(Parts(self.chance, max(self.depth - 1, 0)))


@pytest.mark.parametrize("first", range(0, 100, 50))
def test_random_queries(first):
    session = HaloSession()
    session.ingest("tool", {}, {"columns": ["id", "n", "s"], "rows": ROWS})
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute("CREATE TABLE m1 (id BIGINT, n BIGINT, s TEXT)")
        database.executemany("INSERT INTO m1 VALUES (?, ?, ?)", ROWS)
        for seed in range(first, first + 50):
            sql = Parts(random.Random(seed), 4)["query"]
            try:
                expected = list(map(list, database.execute(sql).fetchall()))
            except duckdb.Error:
                assert not ask(session, sql)["ok"], sql
                continue
            answer = ask(session, sql)
            rows = answer.get("rows", answer)
            if "ORDER BY" not in sql.rpartition(")")[2]:
                rows, expected = sorted(rows, key=str), sorted(expected, key=str)
            assert rows == expected, (sql, answer)
