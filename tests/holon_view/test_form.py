"""The preview's form sends what it shows: in a real Chromium, over stdio and HTTP."""

import json

import pytest
from playwright.sync_api import expect

from support.view_preview import call, field

pytestmark = pytest.mark.outside

LONG = 1234567890123456789


@pytest.fixture(autouse=True)
def _opened(tab, edited):
    edited.calls()
    tab.goto(edited.url)


def as_json(tab):
    tab.get_by_label("As JSON", exact=True).check()
    return tab.get_by_label("Arguments as JSON")


def state(tab, name):
    return field(tab, name).locator("..").locator(".state")


def test_a_number_keeps_its_digits_or_is_refused(tab, edited):
    tab.select_option("#tool", "lookup")
    field(tab, "id").fill(str(LONG))
    field(tab, "row").fill(f'{{"id": {LONG + 1}}}')
    call(tab)
    expect(tab.locator("#result-body")).to_contain_text(f'"id": {LONG}, "row": {LONG + 1}')

    editor = as_json(tab)
    assert json.loads(editor.input_value()) == {"id": LONG, "row": {"id": LONG + 1}}
    editor.fill(f'{{"ids": [{LONG}], "ratio": 0.1}}')
    call(tab)
    tab.get_by_label("As JSON", exact=True).uncheck()
    call(tab)
    again = {"ids": [LONG], "ratio": 0.1}
    assert edited.calls() == [{"id": LONG, "row": {"id": LONG + 1}}, again, again]

    for name, text, fact in [
        ("ratio", "1e400", "1e400"),
        ("ratio", "0.12345678901234567890", "0.12345678901234568"),
        ("row", '{"id": 1, "id": 2}', "'id'"),
        ("row", r'"\ud800"', "surrogate"),
    ]:
        field(tab, name).fill(text)
        call(tab, "error")
        expect(tab.locator("#result-body")).to_contain_text(fact)
        field(tab, name).fill("")
    assert edited.calls() == []


def test_an_empty_field_says_what_it_sends_and_lines_are_kept(tab, edited):
    tab.select_option("#tool", "greet")
    field(tab, "word").clear()
    expect(state(tab, "word")).to_have_text("empty text")
    expect(state(tab, "note")).to_have_text("not sent")
    call(tab)

    tab.get_by_role("button", name="Leave out").click()
    expect(state(tab, "word")).to_have_text("not sent")
    field(tab, "note").focus()
    tab.keyboard.insert_text("two\nlines")
    call(tab)
    tab.get_by_role("button", name="Set null").click()
    expect(state(tab, "note")).to_have_text("null")
    call(tab)

    as_json(tab).fill(r'{"note": "", "word": "a\r\nb", "unnamed": [1]}')
    tab.get_by_label("As JSON", exact=True).uncheck()
    tab.select_option("#tool", "weather")
    tab.select_option("#tool", "greet")
    expect(state(tab, "note")).to_have_text("empty text")
    expect(field(tab, "word")).to_have_value(r'"a\r\nb"')
    expect(tab.get_by_label("unnamed not in the schema")).to_be_visible()
    call(tab)
    assert edited.calls() == [
        {"word": ""},
        {"note": "two\nlines"},
        {"note": None},
        {"word": "a\r\nb", "note": "", "unnamed": [1]},
    ]


def test_unfinished_text_outlasts_another_tool_and_a_reload_and_is_not_sent(tab, edited):
    tab.select_option("#tool", "lookup")
    field(tab, "row").fill('{"id": 1}, "ids": [2]')
    field(tab, "id").fill("12a")
    tab.select_option("#tool", "greet")
    as_json(tab).fill('{"word": ')
    tab.select_option("#tool", "lookup")
    tab.reload()
    expect(field(tab, "row")).to_have_value('{"id": 1}, "ids": [2]')
    expect(field(tab, "id")).to_have_value("12a")
    field(tab, "id").fill("12")
    tab.keyboard.press("Control+Enter")
    expect(field(tab, "row")).to_be_focused()

    tab.select_option("#tool", "greet")
    editor = tab.get_by_label("Arguments as JSON")
    expect(editor).to_have_value('{"word": ')
    tab.get_by_role("button", name="Call tool").click()
    expect(editor).to_be_focused()
    editor.fill('{ "word":"x" }')
    tab.reload()
    expect(editor).to_have_value('{ "word":"x" }')
    call(tab)
    tab.get_by_role("button", name="Reset").click()
    call(tab)
    assert edited.calls() == [{"word": "x"}, {"word": "hello"}]


def test_a_double_click_or_ctrl_enter_anywhere_is_one_call(tab, edited):
    sent = []
    tab.on("request", lambda request: request.url.endswith("/call") and sent.append(request))
    button, view = tab.get_by_role("button", name="Call tool"), tab.frame_locator("iframe")
    steps = [
        lambda: button.dblclick(delay=100),
        lambda: field(tab, "city").press("Enter"),
        *(
            lambda place=place: place.press("Control+Enter")
            for place in [
                field(tab, "city"),
                field(tab, "limit"),
                tab.locator("#tool"),
                button,
                tab.get_by_role("button", name="Show view only"),
                view.locator("input"),
            ]
        ),
    ]
    for number, step in enumerate(steps):
        field(tab, "city").fill(str(number))
        with tab.expect_response("**/api/call"):
            step()
        expect(tab.locator("#outcome")).to_have_text("ok")
        expect(tab.locator("#messages")).to_contain_text("tool-result")
        expect(tab.locator("#status")).to_contain_text("Connected")
    assert len(sent) == len(steps)
    assert [each["city"] for each in edited.calls()] == [str(n) for n in range(len(steps))]


def test_the_fields_show_types_and_bounds(tab):
    expect(tab.get_by_label("limit integer ≥ 1, ≤ 100")).to_have_value("10")
    tab.select_option("#tool", "lookup")
    expect(tab.get_by_label("ids array of integers")).to_be_visible()
    placeholder = field(tab, "row").get_attribute("placeholder")
    assert json.loads(placeholder) == {"id": 0, "tags": [""], "is_new": False}


def test_a_new_name_and_a_new_default_are_followed(tab, edited):
    field(tab, "city").fill("Paris")
    call(tab)
    other = tab.context.new_page()
    other.goto(edited.url)
    editor = as_json(other)
    editor.fill(editor.input_value().replace('""', '"Paris"'))
    try:
        edited.edit(("city", "town"), ("] = 10)", "] = 99)"))
        edited.restart(tab)
        expect(field(tab, "limit")).to_have_value("99")
        field(tab, "town").fill("Rome")
        call(tab)
        assert edited.calls() == [{"city": "Paris", "limit": 10}, {"town": "Rome", "limit": 99}]
        expect(editor).to_have_value('{\n  "town": "",\n  "limit": 99\n}')
    finally:
        edited.edit()
        edited.restart(tab)
