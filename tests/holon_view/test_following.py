"""The preview follows a server that is edited, fails or dies: in Chromium, over stdio and HTTP."""

import re

import psutil
import pytest
from playwright.sync_api import expect

from support.view_preview import call, field

pytestmark = pytest.mark.outside

BLOCKED = """() => {
    for (const name of "ab") fetch(`https://${name}.test/x`).catch(() => {});
    document.body.append(Object.assign(new Image(), { src: "https://c.test/x.png" }));
}"""


@pytest.fixture(autouse=True)
def _opened(tab, edited):
    edited.calls()
    tab.goto(edited.url)


def view_of(tab):
    expect(tab.locator("#status")).to_contain_text("Connected")
    return tab.frames[1]


def test_a_result_names_its_tool_and_an_error_is_brought_into_view(tab, edited):
    result = tab.locator("#result")
    call(tab)
    expect(result).to_contain_text("Result of weather")
    tab.select_option("#tool", "divide")
    expect(result).to_be_hidden()
    tab.select_option("#tool", "weather")
    expect(result).to_be_visible()
    tab.get_by_role("button", name="Show view only").click()
    expect(result).to_be_hidden()

    tab.select_option("#tool", "divide")
    field(tab, "a").press("Control+Enter")
    hint = tab.locator("#result-hint")
    expect(hint).to_contain_text("holon-view" if edited.is_stdio else "runs the server")
    expect(hint).to_contain_text("traceback")
    expect(hint).to_be_in_viewport(ratio=1)
    while edited.is_stdio and "ZeroDivisionError" not in edited.terminal.read_text("utf-8"):
        tab.wait_for_timeout(50)


def test_another_tab_takes_nothing_from_this_one(tab, edited):
    call(tab)
    view = view_of(tab)
    other = tab.context.new_page()
    other.goto(edited.url)
    for _ in range(10):
        with other.expect_response("**/api/open"):
            other.get_by_role("button", name="Show view only").click()
    other.close()
    view.evaluate(BLOCKED)
    expect(tab.locator("#problems li")).to_have_count(3)
    expect(tab.locator("#console .error")).to_have_count(0)


def test_the_remedy_is_pasted_and_a_restart_keeps_the_form_and_the_result(tab, edited):
    field(tab, "city").fill("Paris")
    call(tab)
    view_of(tab).evaluate(BLOCKED)
    expect(tab.locator("#problems li")).to_have_count(3)
    step = "press Restart" if edited.is_stdio else "restart the server"
    expect(tab.locator("#remedy").get_by_text(step)).to_be_visible()
    snippet = tab.locator("#snippet").text_content()
    added = ("# More tools", "server.add_tool(greet, name='added')")
    edited.edit(('connect_domains=["https://kept.test"]', snippet), added)
    edited.restart(tab)

    policy = tab.locator("#policy-body")
    for origin in ["https://kept.test", "https://a.test", "https://b.test", "https://c.test"]:
        expect(policy).to_contain_text(origin)
    expect(tab.locator("#remedy")).to_be_hidden()
    expect(tab.locator("#messages")).to_contain_text("tool-result")
    expect(tab.locator("option", has_text="added")).to_have_count(1)
    expect(field(tab, "city")).to_have_value("Paris")
    expect(tab.locator("#outcome")).to_have_text("ok")
    expect(tab.locator("#death")).to_be_hidden()
    assert (tab.url, len(edited.calls())) == (edited.url, 1)


def test_a_page_that_is_loaded_while_the_server_is_down_recovers_by_itself(tab, edited):
    field(tab, "city").fill("Paris")
    if edited.is_stdio:
        edited.edit(("# More tools", "import no_such_module"))
        edited.restart(tab)
    else:
        edited.stop()
    tab.reload()
    words = re.compile("status 1.*no_such_module" if edited.is_stdio else "cannot reach", re.S)
    expect(tab.get_by_role("alert")).to_contain_text(words)
    expect(tab.get_by_role("alert")).not_to_contain_text("counter went up")
    edited.edit()
    if not edited.is_stdio:
        edited.restart(tab)
    expect(field(tab, "city")).to_have_value("Paris")
    expect(tab.get_by_role("alert")).to_be_hidden()
    call(tab)
    assert edited.terminal.read_text("utf-8").count("No module named") == edited.is_stdio


def test_a_death_is_told_and_the_call_is_not_sent_again(tab, edited):
    tab.select_option("#tool", "die")
    field(tab, "leave_a_child").select_option("true" if edited.is_stdio else "false")
    call(tab, "error")
    assert len(edited.calls()) == 1
    if not edited.is_stdio:
        expect(tab.get_by_role("alert")).to_contain_text("cannot reach")
        edited.restart(tab)
        return
    expect(tab.locator("#result-body")).to_contain_text(re.compile("status 3.*last words", re.S))
    death = tab.locator("#death")
    expect(death).to_contain_text(re.compile("status 3 at .*started again at .*last words", re.S))

    # While it is idle, and without a word: the lines of the run before are not this one's.
    [child] = psutil.Process(edited.process.pid).children()
    child.kill()
    expect(death).to_contain_text("signal 9")
    expect(death).not_to_contain_text("last words")
    tab.get_by_role("button", name="Dismiss").click()
    tab.select_option("#tool", "weather")
    call(tab)
    expect(death).to_be_hidden()
