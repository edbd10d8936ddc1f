import pytest

from halo_format import HaloSession
from support.halo_values import ask

FILLER = "The service answers requests, and the team looks after it.\n\n" * 30
MANUAL = (
    f"# Guide\n{FILLER}## Billing\nInvoices are sent monthly. A refund takes ten days.\n"
    f"## Tokens\n{FILLER}Authentication keys expire after an hour.\n\n{FILLER}"
    "## 設定\n接続の待ち時間を変更します。\n"
)


def session_with(value):
    session = HaloSession()
    session.ingest("tool", {}, value)
    return session


@pytest.mark.parametrize(
    ("words", "name", "answer"),
    [
        ("how long do refunds take", "Billing", "ten days"),
        ("when is the auth key expiring", "Tokens", "after an hour"),
        ("BILLING", "Billing", "monthly"),
        ("待ち時間", "設定", "変更"),
    ],
)
def test_the_best_section_comes_first_with_an_excerpt_and_a_ref(words, name, answer):
    session = session_with(MANUAL)
    best = session.value(f"search(m1, '{words}')")[0]
    assert best["name"] == name and answer in best["excerpt"]
    assert answer in "\n".join(session.value(best["ref"]))


@pytest.mark.parametrize(
    "words",
    ['refund" OR', "NOT refund", "text: refund*", "NEAR(refund", "-refund ^{", "refund AND"],
)
def test_words_are_never_syntax(words):
    assert "Billing" in session_with(MANUAL).value(f"search(m1, '{words}')[].name")


@pytest.mark.parametrize("words", ["rebate", "İstanbul", "nai\u0308ve", "한국어"])
def test_words_are_found_however_they_are_dressed(words):
    session = session_with(f"{FILLER}A \x1b[31mrebate\x1b[0m in İstanbul is naïve, 한국어를.\n")
    [found] = session.value(f"search(m1, '{words}')")
    assert "A rebate in" in found["excerpt"]


@pytest.mark.parametrize("between", ["\n\n", "\n", " "], ids=["paragraphs", "lines", "one line"])
def test_a_text_with_no_sections(between):
    filler = "Nothing of note happens here, on this day or the next." + between
    session = session_with(
        {"body": f"{filler * 300}The crane was repaired.{between}{filler * 300}"}
    )
    [found] = session.value("search(m1.body, 'repair')")
    assert "crane" in found["excerpt"] and len(found["excerpt"]) < 2500
    assert "crane" in str(session.value(found["ref"]))


@pytest.mark.parametrize("subject", ["m1", "m1.items", "m1.items[?id > `5`]"])
def test_the_items_of_an_array(subject):
    items = [{"id": n, "title": "Update the docs", "tags": []} for n in range(200)]
    items[70] |= {"title": "Fix\ncrashes", "tags": [{"name": "login"}]}
    session = session_with({"items": items})
    [found] = session.value(f"search({subject}, 'crash at login')")
    assert session.value(found["ref"])["id"] == 70


def test_how_many_and_none():
    session = session_with(MANUAL)
    assert session.value("[length(search(m1, 'team')), length(search(m1, 'team', 2))]") == [5, 2]
    assert session.value("search(m1, 'zebra')") == []
    assert session.value("SELECT name FROM search(m1, 'refund')") == [{"name": "Billing"}]
    assert ask(session, "search(m1, '*?')")["error"] == "InvalidRef"
