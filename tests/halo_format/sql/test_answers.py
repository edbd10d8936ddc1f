import json

import pytest

from halo_format import HaloSession
from support.halo_values import ask, orders, pages


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("select count(*) from m1.people;", [[3]]),
        ("-- how many?\nSELECT 1 + 1", [[2]]),
        ("SELECT name, amt FROM m1.people JOIN data(m2) USING (id) WHERE amt > 6", [["Ada", 900]]),
        ("SELECT p.name FROM m1.people AS p, m4 q WHERE p.id = q.id AND q.n = 4", [["Émile"]]),
        ("SELECT people.id FROM m1.people JOIN m4.rows ON m1.people.id = m4.n", [[4]]),
        ("SELECT m2.amt FROM data(m2) WHERE m2.id = 4", [[5.5]]),
        ("SELECT name FROM m1.people[?name=='Ada' || id==`4`] ORDER BY id", [["Ada"], ["Cy"]]),
        ("SELECT sum(n) FROM m1.people[].home", [[16]]),
        ("SELECT sum(n) FROM (m1.people[].home | [0:1])", [[7]]),
        ('SELECT count(*) FROM "m1.people"', [[3]]),
        ("SELECT name FROM m1.people WHERE id NOT IN (SELECT value FROM m1.ids)", [["Émile"]]),
        ("WITH t(k) AS (SELECT id FROM m1.people), u AS (SELECT 1) SELECT max(k) FROM t, u", [[4]]),
        (
            "WITH RECURSIVE c(n) AS (VALUES (1) UNION SELECT n + 1 FROM c LIMIT 5)"
            " SELECT sum(n) FROM c",
            [[15]],
        ),
        ("SELECT id FROM m1.people WHERE id IS DISTINCT FROM 1 ORDER BY 1", [[2], [4]]),
        # Nested values
        ("SELECT home->>'$.city' FROM m1.people WHERE home->>'n' > 8", [["Bodø"]]),
        ("SELECT sum(home.n), max(p.home.city) FROM m1.people p", [[16, "Oslo"]]),
        ("SELECT json_extract(home, '$.n') FROM m1.people WHERE id = 1", [[7]]),
        ("SELECT value, count(*) FROM m1.people, json_each(tags) GROUP BY 1", [["a", 1], ["b", 2]]),
        ("SELECT sum(t.value) FROM m6, json_each(m6.tags) t", [[11]]),
        ("SELECT fullkey FROM json_tree(m1) WHERE value = 'Oslo'", [["$.people[0].home.city"]]),
        ("SELECT key FROM json_each(m1.people[0].home)", [["city"], ["n"]]),
        ("SELECT count(*) FROM json_tree(data(m2)) WHERE key = 'amt'", [[3]]),
        (
            'SELECT "on", tags, home FROM m1.people WHERE id = 2',
            [[False, [], {"city": "Bodø", "n": 9}]],
        ),
        # Text
        ("SELECT line FROM m3 WHERE text REGEXP '^ERROR'", [[2], [4]]),
        (r"SELECT sum(regexp_extract(text, 'id=(\d+)')) FROM m3", [[19]]),
        (r"SELECT regexp_extract(text, '(\w+) (\w+)', 2) FROM m3 WHERE line = 2", [["disk"]]),
        ("SELECT count(*) FROM grep(m3, 'ERROR, |ERROR')", [[2]]),
        (
            "SELECT upper(name), instr(name, 'il') FROM m1.people WHERE name LIKE 'é%'",
            [["ÉMILE", 3]],
        ),
        # Rows that are arrays, or uneven
        ("SELECT sum(n) FROM m4", [[7]]),
        ("SELECT sum(n) FROM m4.rows", [[7]]),
        ("SELECT sum(c1) FROM m1.people[].[name, id]", [[7]]),
        ("SELECT a, b FROM m6", [[1, None], [None, None], [None, "late"]]),
        # What SQLite alone gets wrong
        ("SELECT sum(id) / count(*) FROM m4", [[1.5]]),
        ("SELECT 1987 / 10 * 10, (1987 / 10) * 10", [[1980, 1980]]),
        ("SELECT name FROM m1.people WHERE id = '1'", [["Ada"]]),
        ("SELECT name FROM m1.people WHERE zip = 5", [["Cy"]]),
        (
            "SELECT sum(replace(pay, ',', '')), avg(replace(pay, ',', '')) FROM m1.people",
            [[1207, 603.5]],
        ),
        ("SELECT sum(amt), count(amt), median(amt) FROM data(m2)", [[905.5, 2, 452.75]]),
        ("SELECT id, ID FROM m5 WHERE ID = 'b'", [[2, "b"]]),
        (f"SELECT id, big FROM m5 WHERE big = {2**70 + 1}", [[1, 2**70 + 1]]),
        ('SELECT name FROM m1.people WHERE "on" = true', [["Ada"]]),
        ("SELECT name, max(id) FROM m1.people", [["Cy", 4]]),
        ("SELECT id, name, count(*) FROM m1.people GROUP BY id LIMIT 1", [[1, "Ada", 1]]),
        ("SELECT date(at / 1000, 'unixepoch') FROM m1.people LIMIT 1", [["2018-02-07"]]),
        ("SELECT id, sum(id) OVER (ORDER BY id) FROM m4", [[1, 1], [2, 3]]),
        ("SELECT 1e999", [["Infinity"]]),
        ("SELECT round(count(*) / 100 * 100) FROM m1.people", [[3.0]]),
        # Through subqueries and aliases
        ("SELECT t.home.city FROM (SELECT * FROM m1.people) t LIMIT 1", [["Oslo"]]),
        ("WITH t(h) AS (SELECT home FROM m1.people) SELECT sum(h.n) FROM t", [[16]]),
        ("SELECT CAST(zip AS INT) zip FROM m1.people ORDER BY zip LIMIT 1", [[5]]),
        ("SELECT ID FROM (SELECT ID, id FROM m5) WHERE id = 2", [["b"]]),
        ("SELECT DISTINCT(name) FROM (SELECT DISTINCT(name) FROM m1.people) LIMIT 1", [["Ada"]]),
        ("SELECT json_group_array(tags) FROM m1.people", [['[["a","b"],[],["b"]]']]),
        ("WITH r AS (SELECT 1 n) SELECT n FROM r WHERE 1 IN r", [[1]]),
        # Sound, though they are like mistakes
        ("SELECT max(odd) FROM m1.people WHERE typeof(odd) = 'integer'", [[5]]),
        ("SELECT pay * 2 FROM m1.people WHERE id = 2", [[14]]),
        ("SELECT id, n / 2 FROM m4 GROUP BY id, n", [[1, 1.5], [2, 2.0]]),
        ("SELECT name, count(*) FROM m1.people WHERE id = 1", [["Ada", 1]]),
        ("SELECT (SELECT p.id + count(*) FROM m4) FROM m1.people p", [[3], [4], [6]]),
        ("SELECT count(*) FROM m7 WHERE day >= '2024-02-01' AND day < '2024-02-02'", [[1]]),
        ("SELECT sum(n) FROM m8", [[3]]),
    ],
)
def test_a_sound_query_has_its_rows_and_no_hint(session, sql, rows):
    answer = ask(session, sql)
    assert answer.keys() == {"ok", "columns", "rows"}, answer
    assert json.dumps(answer["rows"]) == json.dumps(rows)


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ("SELECT * FROM m5", ["ID", "big", "id"]),
        ("SELECT m4.* FROM m4 WHERE 0", ["id", "n"]),
        (
            'SELECT sum(id)/count(*), max(n) top, n AS "a b" FROM m4',
            ["sum(id)/count(*)", "top", "a b"],
        ),
        ("SELECT home.city, m1.people.id FROM m1.people", ["city", "id"]),
    ],
)
def test_columns_are_named_as_the_query_wrote_them(session, sql, columns):
    assert ask(session, sql)["columns"] == columns


@pytest.mark.parametrize(
    ("sql", "error", "hint"),
    [
        ("SELECT nmae FROM m1.people", "UnknownHandle", "Did you mean name?"),
        ('SELECT "nope" FROM m1.people', "UnknownHandle", "no column nope"),
        ('SELECT 1 FROM m1.people WHERE name = "Ada"', "UnknownHandle", "write 'Ada'"),
        ("SELECT amt FROM m2", "UnknownHandle", "FROM data(m2)"),
        ("SELECT 1 FROM m1.people JOIN m4 USING (name)", "UnknownHandle", "Columns: id, n"),
        ("SELECT 1 FROM m1.peple", "UnknownHandle", "Did you mean people?"),
        ("SELECT 1 FROM people", "UnknownHandle", "no map people"),
        ("SELECT count(*) FROM m1.people WHERE home->>'$.cty' = 'x'", "UnknownHandle", "city?"),
        ("SELECT sum(json_extract(home, '$.m')) FROM m1.people", "UnknownHandle", "key m"),
        ("SELECT 1 FROM json_each(m1.peple)", "UnknownHandle", "people?"),
        ("SELECT sum(pay) FROM m1.people", "WrongKind", '"1,200" is text'),
        ("SELECT avg(odd) FROM m1.people", "WrongKind", '"N/A" is text'),
        ("SELECT sum(id) FROM (SELECT pay id FROM m1.people)", "WrongKind", '"1,200" is text'),
        ("SELECT count(*) FROM m1", "WrongKind", "FROM m1.people"),
        ("SELECT count(*) FROM m1.total", "WrongKind", "is number"),
        ("SELECT count(*) FROM data(m3)", "WrongKind", "No data"),
        ("SELECT order FROM m1.people", "InvalidRef", 'double quotes: "order"'),
        ("SELECT medain(id) FROM m4", "InvalidRef", "Did you mean median"),
        ("SELECT h->>'$.cty' FROM (SELECT home h FROM m1.people)", "UnknownHandle", "city?"),
        ("SELECT sum('1.200,5')", "WrongKind", "replace(replace(amount, '.', ''), ',', '.')"),
        ("SELECT floor(pay) FROM m1.people", "WrongKind", '"1,200" is text'),
        ("SELECT tags[0] FROM m1.people", "InvalidRef", "tags->>'$[0]'"),
        ("SELECT CAST(day AS DATE) FROM m7", "InvalidRef", "write date(x)"),
        ("SELECT 1 FROM m7 WHERE day ILIKE 'a'", "InvalidRef", "Write LIKE"),
        ("SELECT id FROM m1.people, json_each(tags)", "InvalidRef", "alias"),
        ("SELECT halo_watch(9, 1)", "InvalidRef", "no function"),
        ("SELECT id::real FROM m4", "InvalidRef", "CAST"),
        ("SELECT 'open FROM m4", "InvalidRef", "Unclosed quote"),
        ("SELECT id FROM", "InvalidRef", "incomplete"),
        ("SELECT 1 FROM m3 WHERE text REGEXP '('", "InvalidRef", "Bad regex"),
    ],
)
def test_an_error_names_its_cause(session, sql, error, hint):
    answer = ask(session, sql)
    assert (answer["ok"], answer.get("error")) == (False, error), answer
    assert hint in answer["hint"]


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("SELECT name FROM m1.people WHERE zip > 6", "zip is text"),
        ("SELECT max(pay) FROM m1.people", "pay is text"),
        ("SELECT name FROM m1.people ORDER BY id, pay DESC", "pay is text"),
        ("SELECT name FROM m1.people WHERE zip = 171", '"0171"'),
        ("SELECT pay * 2 FROM m1.people", '"1,200"'),
        ("SELECT sum(CAST(pay AS REAL)) FROM m1.people", '"1,200"'),
        ("SELECT count(*) FROM m1.people WHERE odd > 3", '"N/A"'),
        ("SELECT name, sum(id) FROM m1.people", "name is not in GROUP BY"),
        ("SELECT n, count(*) FROM m4.rows JOIN m1.ids", "n is not in GROUP BY"),
        ("SELECT id / 2, count(*) FROM m4 GROUP BY 1", "floor("),
        ("SELECT 1 FROM m1.people WHERE name = 'ada'", '"Ada" differs only in case'),
        ("SELECT 1 FROM m1.people WHERE \"on\" = 'true'", "true or false"),
        ("SELECT 1 FROM m1.people WHERE tags = 'a'", "json_each(tags)"),
        ("SELECT 1 FROM m1.people WHERE home->>'$.n' = '7'", "is a number"),
        ("SELECT 1 FROM m1.people WHERE home->'$.city' = 'Oslo'", "write ->>"),
        ("SELECT 1 FROM data(m2) WHERE note = ''", "IS NULL"),
        ("SELECT date(at) FROM m1.people", "datetime(at/1000, 'unixepoch')"),
        ("SELECT strftime('%Y', name) FROM m1.people", "not ISO 8601"),
        ("SELECT sum(big) FROM m5", "past 64 bits"),
        # Through aliases, subqueries and functions
        ("SELECT max(p) FROM (SELECT pay p FROM m1.people)", "p is text"),
        ("WITH t AS (SELECT * FROM m1.people) SELECT 1 FROM t WHERE 6 < t.zip", "t.zip is text"),
        ("SELECT pay AS p FROM m1.people ORDER BY p", "p is text"),
        ("SELECT id, pay FROM m1.people ORDER BY 2", "pay is text"),
        ("SELECT rank() OVER (ORDER BY pay) FROM m1.people", "pay is text"),
        ("SELECT max(zip) FROM (SELECT zip FROM m1.people UNION SELECT '77')", "zip is text"),
        ("SELECT sum(p * 2) FROM (SELECT pay p FROM m1.people)", '"1,200"'),
        (r"SELECT max(regexp_extract(text, 'id=(\d+)')) FROM m3", "'9' is above '10'"),
        (r"SELECT 1 FROM m3 WHERE regexp_extract(text, 'id=(\d+)') > 9", "'9' is above '10'"),
        ("SELECT 1 FROM m7 WHERE strftime('%Y', day) = 2024", "compare it with 'text'"),
        ("SELECT 1 FROM (SELECT home->>'n' n FROM m1.people) WHERE n = '7'", "n is a number"),
        ("SELECT 1 FROM m1.people WHERE odd = '5'", "its own kind"),
        ("SELECT value->>'$.cty' FROM json_each(m1.people)", "NULL in every row"),
        ("SELECT upper(name), sum(id) FROM m1.people", "upper(name) is not in GROUP BY"),
        ("SELECT n, sum(id) FROM (SELECT name n, id FROM m1.people) GROUP BY id < 3", "n is not"),
        # Dates and nulls
        ("SELECT max(day) - min(day) FROM m7", "julianday"),
        ("SELECT 1 FROM m7 WHERE day BETWEEN '2024-01-01' AND '2024-02-01'", "date(day)"),
        ("SELECT max(us) FROM m7", "not ordered by time"),
        ("SELECT strftime(day, '%Y') FROM m7", "format comes first"),
        ("SELECT 1 FROM m1.people WHERE home = NULL", "IS NULL"),
        ("SELECT 1 FROM m4 WHERE id NOT IN (SELECT amt FROM data(m2))", "amt IS NOT NULL"),
        ("SELECT 1 FROM m1.people WHERE name IN (SELECT name FROM m4)", "has no name"),
        ("SELECT length(tags) FROM m1.people", "json_array_length(tags)"),
        ("SELECT percentile(id, 0.95) FROM m4", "0 to 100"),
    ],
)
def test_an_answer_that_may_mislead_has_a_hint(session, sql, hint):
    answer = ask(session, sql)
    assert answer["ok"], answer
    assert hint in answer.get("hint", "")


@pytest.mark.parametrize(
    ("ref", "sql"),
    [
        (
            "m1.people[?contains(m1.ids, id)]",
            "SELECT * FROM m1.people WHERE id IN (SELECT value FROM m1.ids)",
        ),
        ("m1.people[].id * at", None),
        ("sum(m1.people[].[id * at][])", "SELECT id * at FROM m1.people"),
        ("sum_by(m1.people, &name, &id)", "SELECT name, sum(id) FROM m1.people GROUP BY name"),
        (
            "sum(group_by(m1.people, &name).*[].zip)",
            "SELECT name, sum(zip) FROM m1.people GROUP BY name",
        ),
    ],
)
def test_where_jmespath_cannot_compute_the_hint_shows_sql_that_runs(session, ref, sql):
    shown = ask(session, ref)["hint"].partition("Use SQL: ")[2]
    assert shown == (sql or shown)
    assert ask(session, shown)["ok"]


def test_a_program_gets_a_list_of_objects(session):
    sql = "SELECT a.id, b.id, a.tags FROM m1.people a JOIN m4 b ON a.id = b.n"
    expected = [{"id": 4, "id_2": 2, "tags": ["b"]}]
    assert session.value(sql) == session.value(sql, passed_to="save") == expected


def test_sql_with_commas_and_line_breaks_is_one_ref(session):
    assert [each["rows"] for each in session.fetch("SELECT 1,\n2").values()] == [[[1, 2]]]


def test_a_map_may_be_named_select():
    session = HaloSession(key_of=lambda tool, args: args)
    for name in ("select", "with all"):
        session.ingest("tool", name, [{"n": 1}])
    assert session.value("select[0].n") == session.value("select | length(@)") == 1
    assert session.value("with all") == session.value('SELECT n FROM "with all"') == [{"n": 1}]


def test_next_yields_every_row_once():
    session = HaloSession()
    session.ingest("tool", {}, orders(4000))
    answers = list(pages(session, "SELECT id, name FROM m1 ORDER BY id DESC -- all"))
    assert [row[0] for answer in answers for row in answer["rows"]] == list(range(3999, -1, -1))
    assert answers[0]["cut"] == f"{4000 - len(answers[0]['rows'])} more rows"
    assert ask(session, "SELECT id FROM m1 | [5:7]")["rows"] == [[5], [6]]


def test_a_row_too_long_for_any_reply_is_cut_and_says_so():
    session = HaloSession()
    session.ingest("tool", {}, [{"n": 1, "s": "é" * 90_000}, {"n": 2, "s": "b"}])
    first, second = pages(session, "SELECT n, s FROM m1")
    assert first["rows"][0][1].endswith("é…") and "substr" in first["hint"]
    assert second["rows"] == [[2, "b"]]


def test_the_log_records_what_a_query_read():
    session = HaloSession()
    session.ingest("tool", {}, {"read": orders(900), "unread": orders(901)})
    session.ingest("tool", {}, "id\n1\n")
    ask(session, "SELECT count(*) FROM m1.read JOIN data(m2, 'csv') USING (id)")
    assert session.audit.entries()[-1].details["reads"][0]["maps"] == ["m1", "m2"]
    assert session.audit.coverage("m1").parts[0].read == "all"
    assert session.audit.coverage("m1").read == "part"


def test_a_damaged_node_fails_the_query():
    session = HaloSession()
    session.ingest("tool", {}, orders(2000))
    nodes = session.store._nodes
    handle = next(handle for handle, data in nodes.items() if b"order 1500" in data)
    nodes[handle] = nodes[handle].replace(b"order 1500", b"order 9999")
    assert ask(session, "SELECT count(*) FROM m1")["error"] == "HashMismatch"
