import inspect
import json
import pydoc
import rlcompleter
import typing

import jedi
import pytest
from pydantic_core import MISSING

from holon.client.generated import ToolSpec, create_apps, create_sync_apps
from support.catalogs import catalog_of

FIND = {
    "properties": {
        "limit": {"type": "integer", "default": 10},
        "from": {"type": "string", "nullable": True},
        "sort": {"$ref": "#/$defs/Sort"},
        "tags": {"type": "array", "items": {"anyOf": [{"type": "string"}, {"type": "null"}]}},
    },
    "required": ["tags"],
    "$defs": {"Sort": {"enum": ["new", "old"]}},
}


def tools(schema, create=create_sync_apps, **fields):
    return create(catalog_of([ToolSpec("find", "find", schema, **fields)])).shop.tools


@pytest.mark.parametrize("create", [create_apps, create_sync_apps])
def test_a_tool_shows_its_arguments_and_description(create):
    fields = {"renamed": {"from_": "from"}, "output_schema": '{"type": "object"}'}
    find = tools(json.dumps(FIND), create, doc="Find orders.", **fields).find
    assert str(inspect.signature(find)) == (
        "(options=None, /, *, tags: list[str | None], limit: int = 10, from_: str | None = ..., "
        "sort: Literal['new', 'old'] = ...) -> dict[str, typing.Any]"
    ).replace("= ...", f"= {MISSING!r}")
    hints = typing.get_type_hints(find)
    assert hints.keys() == {"tags", "limit", "from_", "sort", "return"} and hints["limit"] is int
    assert "limit: int = 10" in (page := pydoc.render_doc(find)) and "Find orders." in page
    assert inspect.iscoroutinefunction(find) == (create is create_apps)


def test_help_on_a_dependency_or_its_tools_lists_them():
    shop = create_apps(catalog_of([ToolSpec("find", "find", "{}", doc="Find orders.")])).shop
    for subject in (shop, shop.tools):
        page = pydoc.render_doc(subject, renderer=pydoc.plaintext)
        assert "find(options=None, /)" in page and "Find orders." in page


def test_completion_offers_the_tools():
    completer = rlcompleter.Completer({"tools": tools("{}")})
    assert completer.complete("tools.fi", 0) == "tools.find("


@pytest.mark.parametrize(
    "schema",
    [None, "{", '{"properties": 7}', '{"properties": {"a b": {}, "options": {"type": 7}}}'],
)
def test_arguments_that_cannot_be_named_are_shown_as_any(schema):
    assert "**arguments" in str(inspect.signature(tools(schema).find))


def test_a_notebook_completes_tools_and_their_arguments():
    names = {"shop": create_apps(catalog_of([ToolSpec("find", "find", json.dumps(FIND))])).shop}
    for typed, offered in [("shop.tools.fi", "find"), ("shop.tools.find(lim", "limit=")]:
        assert [found.name for found in jedi.Interpreter(typed, [names]).complete()] == [offered]
