import inspect
import json
import os
import subprocess
import sysconfig
import typing
from pathlib import Path

import pytest
from mcp.types import CallToolResult, ImageContent
from pydantic import create_model

import holon.agents
from holon.agents import definition, tools
from holon.binding import as_caller
from holon.client import ConnectFailed
from holon.client.generated import ToolSpec, create_apps, create_sync_apps
from holon.testing import fake
from support.catalogs import catalog_of, shop_catalog, tool_spec
from support.data import shared_files
from support.programs import clean_environment, loopback_only, python_with
from support.schemas import arguments_in
from support.shop import make_shop

pytestmark = pytest.mark.anyio

LINE = {"type": "object", "properties": {"sku": {"type": "string"}}, "required": ["sku"]}
SEND = {
    "properties": {
        "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}},
        "from": {"type": "string"},
        "_id": {"type": ["string", "null"]},
        "timeout": {"type": "integer"},
    },
    "required": ["lines"],
    "$defs": {"Line": LINE},
}


@pytest.fixture
def mail():
    spec = ToolSpec("send-mail", "send_mail", json.dumps(SEND), description="Send it.")
    return create_sync_apps(catalog_of([spec])).shop


def test_a_function_has_its_tools_name_signature_hints_and_definition(mail):
    (send,) = tools(mail, prefix="shop_")
    assert (send.__name__, send.__doc__) == ("shop_send_mail", "Send it.")
    assert inspect.iscoroutinefunction(send)
    assert list(inspect.signature(send).parameters) == ["lines", "from_", "arg_id", "timeout"]
    hints = typing.get_type_hints(send)
    (line,) = typing.get_args(hints["lines"])
    assert typing.get_type_hints(line) == {"sku": str} and hints["timeout"] is int
    for each in (send, mail.tools.send_mail):
        assert (definition(each).name, definition(each).input_schema) == ("send-mail", SEND)


async def test_a_call_takes_the_usual_path_and_a_null_may_mean_absent(mail):
    (send,) = tools(mail)
    with fake(mail, send_mail=lambda **_: "sent") as faked, as_caller("ada"):
        assert await send(lines=[], arg_id=None, timeout=5) == "sent"
        assert await send(lines=[], from_=None) == "sent"
        assert "lines[0]" in await send(lines=[{}])
    sent = [{"lines": [], "_id": None, "timeout": 5}, {"lines": []}]
    assert faked.calls == [("send-mail", arguments) for arguments in sent]
    assert faked.calls[0].caller == "ada"


async def test_an_image_is_not_lost(mail):
    result = CallToolResult(content=[ImageContent(data="AA==", mime_type="image/png")])
    with fake(mail, send_mail=lambda **_: result):
        (block,) = await tools(mail)[0](lines=[])
    assert block == {"type": "image", "data": "AA==", "mimeType": "image/png"}


async def test_a_tools_failure_is_for_the_model_and_a_servers_for_the_program():
    def lookup_at(**binding):
        return tools(create_apps(shop_catalog(), {"shop": binding}).shop, read_only=True)

    (lookup,) = lookup_at(server=make_shop())
    assert await lookup(id="A7") == {"id": "A7", "total": 9.5}
    assert "no such order" in await lookup(id="missing")
    with pytest.raises(ConnectFailed):
        await lookup_at(command="no-such-program")[0](id="A7")


async def test_options_apply_to_every_call():
    shop = create_apps(shop_catalog(), {"shop": {"server": make_shop()}}).shop
    answer = {"action": "accept", "content": {"word": "a"}}
    (ask,) = tools(shop, only=["ask"], options={"elicit": lambda question: answer})
    assert await ask(topic="t") == {"result": "aa"}


@pytest.mark.parametrize(
    ("choice", "fact"),
    [({"only": ["lookpu"]}, "lookup"), ({"only": ["charge"], "read_only": True}, "read-only")],
)
def test_a_choice_that_cannot_be_met_is_refused(choice, fact):
    with pytest.raises(ValueError, match=fact):
        tools(create_apps(shop_catalog()).shop, **choice)


@pytest.mark.parametrize("path", shared_files("contracts/[np]*.json"))
def test_pydantic_shows_real_schemas_as_they_are(path):
    specs = list(map(tool_spec, json.loads(path.read_bytes())["tools"]))
    for function in tools(create_apps(catalog_of(specs)).shop):
        fields = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in inspect.signature(function).parameters.items()
        }
        shown = arguments_in(create_model("Arguments", **fields).model_json_schema())[1]
        own = arguments_in(definition(function).input_schema)[1]
        assert {name.rstrip("_"): schema for name, schema in shown.items()} == own


@pytest.mark.outside
@pytest.mark.parametrize(
    "framework", ["pydantic_ai", "openai_agents", "openai_agents_not_strict", "langchain"]
)
def test_a_scripted_model_sees_the_servers_schema_and_calls_it(framework, tmp_path):
    python = python_with("pydantic-ai-slim", "openai-agents", "langchain")
    theirs = sysconfig.get_path("purelib", vars={"base": python.parent.parent})
    paths = [Path(holon.agents.__file__).parents[2], theirs, sysconfig.get_path("purelib")]
    env = clean_environment(tmp_path, PYTHONPATH=os.pathsep.join(map(str, paths)))
    command = loopback_only(python, Path(__file__).with_name("frameworks.py"), framework)
    seen, own, calls, outputs = json.loads(subprocess.check_output(command, env=env))

    if framework != "openai_agents":  # Its strict mode makes every property required.
        for name in ("place", "gift"):
            assert arguments_in(seen[name]) == arguments_in(own[name])
    tea = {"sku": "tea", "quantity": 2, "parts": [{"sku": "lid"}]}
    assert calls == [
        ["place", {"items": [tea], "speed": "slow"}],
        ["gift", {"item": tea}],
        ["run", {"args": ["a"], "config": "b", "callbacks": "c", "timeout": 1, "options": "d"}],
    ]
    assert "items[0].sku" in outputs[0] and "tea" in outputs[2]


async def test_a_null_that_fits_is_kept_beside_one_that_does_not(mail):
    with fake(mail, send_mail=lambda **_: "sent") as faked:
        await tools(mail)[0](lines=[], arg_id=None, from_=None)
    assert faked.calls == [("send-mail", {"lines": [], "_id": None})]


async def test_a_default_that_a_framework_fills_in_need_not_fit():
    fields = {"limit": {"type": "integer", "default": "10"}, "runtime": {"type": "string"}}
    shop = create_apps(catalog_of([ToolSpec("find", "find", json.dumps({"properties": fields}))]))
    (find,) = tools(shop.shop)
    with fake(shop.shop, find=lambda **_: "found") as faked:
        assert await find(limit="10", runtime_="node") == "found"  # LangChain has a `runtime`.
        assert "runtime" in await find(limit="10", runtime_=7)
        assert "limit" in await find(limit="11")
    assert faked.calls == [("find", {"runtime": "node"})]


def test_a_wrong_option_is_for_the_program_and_not_the_model(mail):
    with pytest.raises(TypeError, match="timeuot"):
        tools(mail, options={"timeuot": 1})
