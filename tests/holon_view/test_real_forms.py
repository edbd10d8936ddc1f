"""Forms for public servers' schemas are filled at random, and the server gets what the page shows.

PREVIEW_TOOLS is the number of tools to take from each contract. 1000 takes them all.
"""

import json
import os
import random

import pytest
from mcp import types
from mcp.server import Server

from support.data import shared
from support.servers import serve
from support.view_preview import preview

pytestmark = pytest.mark.outside

TEXTS = ["", " a ", "two\nlines", 'é "🙂" \\', "null", "007", "<b>", '", "x": "', "\t\u2028"]
INTEGERS = [0, -7, 2**53 + 1, 1234567890123456789, -(10**30)]
NUMBERS = [*INTEGERS, 0.1, 1.0, -2.5e-7, 1e300]
# What a user sees of each field. It asks the page's own code nothing.
READ_FIELDS = """() => [...document.querySelectorAll("#fields .field")].map((field) => {
    const control = field.querySelector("input, select, textarea");
    const buttons = [...field.querySelectorAll("button")].filter((each) => each.checkVisibility());
    return {
        name: field.querySelector("label code").textContent,
        kind: field.querySelector(".kind").textContent,
        state: field.querySelector(".state").textContent,
        shown: control.options ? control.selectedOptions[0].textContent : control.value,
        options: control.options?.length ?? 0,
        buttons: buttons.map((button) => button.textContent),
        id: control.id,
    };
})"""


def any_value(dice, depth=0):
    match dice.randrange(2 if depth > 2 else 5):
        case 2:
            return [any_value(dice, depth + 1) for _ in range(dice.randrange(3))]
        case 3 | 4:
            keys = dice.sample(["a", "1", "__proto__", "rawJSON", ""], dice.randrange(3))
            return {key: any_value(dice, depth + 1) for key in keys}
    return dice.choice([*TEXTS, *NUMBERS, "a\r\nb\0", True, False, None])


def is_words(field):
    return field["kind"].startswith("string") and "as JSON" not in field["kind"]


def shown_arguments(tab):
    found = {}
    for field in tab.evaluate(READ_FIELDS):
        name, shown = field["name"], field["shown"]
        if field["state"] == "not sent":
            assert shown == ""
        elif shown == "":
            found[name] = {"null": None, "empty text": ""}[field["state"]]
        elif is_words(field) and not field["options"]:
            found[name] = shown
        else:
            try:
                found[name] = json.loads(shown)
            except ValueError:
                assert field["options"]
                found[name] = shown
    return found


def fill(tab, dice):
    """Change some fields, and all that must be. Returns the values that were typed."""
    typed, fields = {}, tab.evaluate(READ_FIELDS)
    some = dice.sample(fields, min(len(fields), 3))
    for field in fields:
        is_missing = "required" in field["kind"] and field["state"] == "not sent"
        if not is_missing and field not in some:
            continue
        control, kind = tab.locator(f"#{field['id']}"), field["kind"]
        if field["options"]:
            control.select_option(index=dice.randrange("required" in kind, field["options"]))
        elif field["buttons"] and dice.random() < 0.3:
            control.locator("..").get_by_text(dice.choice(field["buttons"]), exact=True).click()
        elif is_words(field):
            typed[field["name"]] = dice.choice(TEXTS)
            control.fill("x")
            control.fill(typed[field["name"]])
        else:
            numbers = INTEGERS if kind.startswith("integer") else NUMBERS
            typed[field["name"]] = any_value(dice) if "as JSON" in kind else dice.choice(numbers)
            control.fill(json.dumps(typed[field["name"]]))
    return typed


def exactly(value):
    """Text in which 1, 1.0 and true differ."""
    return json.dumps(value, sort_keys=True)


def test_the_server_receives_what_the_page_shows(tab, tmp_path):
    dice, count = random.Random(27), int(os.environ.get("PREVIEW_TOOLS", "1"))
    tools, received = [], []
    for file in sorted(shared("contracts").glob("*.json")):
        listed = json.loads(file.read_text(encoding="utf-8"))["tools"]
        listed = [tool for tool in listed if tool["inputSchema"].get("properties")]
        for tool in dice.sample(listed, min(count, len(listed))):
            name = f"{file.stem}.{tool['name']}"
            tools.append(types.Tool(name=name, input_schema=tool["inputSchema"]))

    async def list_tools(ctx, params):
        return types.ListToolsResult(tools=tools)

    async def list_resources(ctx, params):
        return types.ListResourcesResult(resources=[types.Resource(uri="ui://a", name="a")])

    async def call_tool(ctx, params):
        received.append(params.arguments)
        return types.CallToolResult(content=[])

    def check_a_call(shown):
        with tab.expect_response("**/api/call"):
            tab.keyboard.press("Control+Enter")
        tab.locator("#outcome", has_text="ok").wait_for()
        assert exactly(received.pop()) == exactly(shown), tool.name

    handlers = {"on_list_resources": list_resources, "on_call_tool": call_tool}
    server = Server("public", on_list_tools=list_tools, **handlers)
    with (
        serve(server.streamable_http_app()) as url,
        preview(f"{url}/mcp", tmp_path) as (_, preview_url),
    ):
        tab.goto(preview_url)
        as_json = tab.locator("#as-json")
        for tool in tools:
            tab.select_option("#tool", tool.name)
            typed = fill(tab, dice)
            shown = shown_arguments(tab)
            assert exactly(shown) == exactly(shown | typed), tool.name
            check_a_call(shown)

            # The same value as JSON. Then any values at all, which the fields must show too.
            as_json.dispatch_event("click")
            assert exactly(json.loads(tab.input_value("#json"))) == exactly(shown), tool.name
            names = dice.sample([*tool.input_schema["properties"], "__proto__", "extra"], 2)
            given = shown | {name: any_value(dice) for name in names}
            tab.fill("#json", json.dumps(given))
            as_json.dispatch_event("click")
            assert exactly(shown_arguments(tab)) == exactly(given), tool.name
            check_a_call(given)
    assert len(tools) >= 20 and received == []
