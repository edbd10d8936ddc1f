import pytest

from halo_format import HaloSession
from support.halo_values import ask, orders


def listed(*calls):
    session = HaloSession()
    for number, arguments in enumerate(calls, 1):
        session.ingest("list", arguments, {"items": [{"n": number}]})
    return session


@pytest.mark.parametrize(
    ("calls", "pages"),
    [
        ([{"q": "a"}, {"q": "a", "page": 2}, {"page": 3, "q": "a"}], [1, 2, 3]),
        ([{"in": {"q": 1}}, {"in": {"q": 1, "start_cursor": "x"}}], [1, 2]),
        ([{"q": "a", "offset": 0}, {"q": "b", "offset": 9}, {"q": "a", "offset": 9}], [1, 3]),
        ([{"page": 1}, {"page": 2}, {"page": 2}], [1, 3]),
        ([{"page": 1}, {"page": 2}, {"page": 1}, {"page": 2}], [1, 2]),
        ([{}, {"pageToken": "x"}, {}], [1, 2]),
        ([{"after": "2024-01-01"}, {"after": "2024-02-01"}], [1]),
        ([{"page_id": "a"}, {"page_id": "b"}], [1]),
    ],
)
def test_which_calls_are_pages_of_one_listing(calls, pages):
    answer = ask(listed(*calls), "SELECT n FROM pages(m1.items)")
    assert answer["rows"] == [[n] for n in pages]
    assert f"covers {', '.join(f'm{n}' for n in pages)};" in answer["hint"]
    assert ("Left out" in answer["hint"]) == (len(pages) < len(calls))


def test_any_page_names_them_all_and_each_is_logged():
    session = listed({}, {"page": 2})
    session.ingest("list", {"page": 3}, {"items": []}, server="another")
    assert session.value("pages(m2)[].items[].n") == session.value("pages(m1.items[].n)") == [1, 2]
    assert session.audit.entries()[-1].details["reads"][0]["maps"] == ["m1", "m2"]


def test_pages_of_text_and_of_named_columns_are_joined():
    session = HaloSession()
    session.ingest("fetch", {}, "a,b\n1,")
    session.ingest("fetch", {"start_index": 6}, "2\n3,4\n")
    for page in (1, 2):
        session.ingest("query", {"page": page}, {"columns": ["n"], "rows": [[page]]})
    assert session.value("SELECT sum(b) b FROM data(pages(m1))") == [{"b": 6}]
    assert session.value("SELECT sum(n) n FROM pages(m3.rows)") == [{"n": 3}]


def test_a_later_page_s_map_offers_them():
    session = HaloSession()
    for arguments in ({}, {"cursor": "x"}):
        session.ingest("list", arguments, orders(99))
    assert ["pages(" in session.shape_map(id) for id in ("m1", "m2")] == [False, True]
