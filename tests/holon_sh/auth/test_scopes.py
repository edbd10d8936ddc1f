import functools
from typing import Annotated

import pytest
from mcp import Client
from mcp.server import MCPServer
from mcp.server.apps import Apps
from mcp.server.mcpserver import Context, Resolve

from holon.auth import AccessDenied, protect, require_scopes
from holon.testing import as_principal

pytestmark = pytest.mark.anyio


@pytest.fixture
def server():
    server = MCPServer("orders", log_level=None)
    protect(server, issuer="https://login.test", resource="https://orders.test/mcp")
    return server


async def text_of(server, tool, scopes):
    with as_principal("alice", scopes=scopes):
        async with Client(server) as client:
            return (await client.call_tool(tool)).content[0].text


def test_a_caller_needs_every_scope():
    refund = require_scopes("read", "refund", "audit")(lambda: "done")

    with pytest.raises(AccessDenied, match="needs a signed-in caller"):
        refund()
    with (
        as_principal("alice", scopes=["read"]),
        pytest.raises(AccessDenied, match="refund and audit"),
    ):
        refund()
    with as_principal("alice", scopes=["audit", "read", "refund"]):
        assert refund() == "done"


async def test_no_scopes_means_any_signed_in_caller():
    @require_scopes()
    async def profile():
        return "done"

    with pytest.raises(AccessDenied):
        await profile()
    with as_principal("alice"):
        assert await profile() == "done"


async def test_the_tool_keeps_its_schema_and_description(server):
    def refund(id: "str", ctx: "Context", amount: float = 1.0) -> list[str]:
        """Give the money back."""
        return []

    server.add_tool(refund, name="open")
    server.add_tool(require_scopes("refund")(refund))
    open_tool, guarded = await server.list_tools()
    assert guarded == open_tool.model_copy(update={"name": "refund"})


async def test_resolvers_do_not_run_for_a_refused_caller(server):
    reserved = []

    def reserve() -> int:
        reserved.append(7)
        return 7

    @server.tool()
    @require_scopes("refund")
    def refund(amount: Annotated[int, Resolve(reserve)]) -> int:
        return amount

    assert "lacks the scope refund" in await text_of(server, "refund", [])
    assert reserved == []
    assert await text_of(server, "refund", ["refund"]) == "7"


async def test_decorators_stack_and_hold_in_the_wrong_order(server):
    @require_scopes("a")
    @require_scopes("b")
    @server.tool()
    @require_scopes("c")
    def refund() -> str:
        return "done"

    for scopes, missing in [("bc", "a"), ("ac", "b"), ("ab", "c")]:
        assert f"lacks the scope {missing}" in await text_of(server, "refund", list(scopes))
    assert await text_of(server, "refund", ["a", "b", "c"]) == "done"


async def test_a_bound_method_can_require_scopes(server):
    class Till:
        async def refund(self) -> str:
            return "done"

    server.add_tool(require_scopes("refund")(Till().refund))
    assert "lacks the scope" in await text_of(server, "refund", [])
    assert await text_of(server, "refund", ["refund"]) == "done"


@pytest.mark.parametrize(
    ("scope", "error"),
    [
        ("a b", ValueError),
        ('a"', ValueError),
        ("", ValueError),
        (["a"], TypeError),
        (len, TypeError),
    ],
)
def test_what_is_not_one_scope_is_refused(scope, error):
    with pytest.raises(error, match="scope"):
        require_scopes(scope)


def logged(function):
    @functools.wraps(function)
    def wrapper():
        return function()

    return wrapper


async def test_the_wrong_order_holds_without_protect(caplog):
    apps = Apps()
    apps.add_html_resource("ui://till", "<p>")

    @require_scopes("a", "b")
    @apps.tool(resource_uri="ui://till")
    def of_an_app() -> str:
        return "done"

    server = MCPServer("orders", log_level=None, extensions=[apps])

    def for_staff(function):
        return require_scopes("a", "b")(function)

    @for_staff
    @server.tool()
    async def composed(ctx: Context) -> str:
        return "done"

    @require_scopes("a")
    @require_scopes("b")
    @logged
    @server.tool()
    def stacked() -> str:
        return "done"

    for tool in ("of_an_app", "composed", "stacked"):
        async with Client(server) as client:
            assert "needs a signed-in caller" in (await client.call_tool(tool)).content[0].text
        assert "lacks the scope a" in await text_of(server, tool, ["b"])
        assert "lacks the scope b" in await text_of(server, tool, ["a"])
        assert await text_of(server, tool, ["a", "b"]) == "done"
    assert "require_scopes" not in caplog.text


async def test_a_function_that_is_open_elsewhere_stays_so_with_a_warning(caplog):
    def refund() -> str:
        return "done"

    local, public = MCPServer("local", log_level=None), MCPServer("public", log_level=None)
    public.add_tool(require_scopes("a")(refund))
    public.add_tool(require_scopes("b")(refund), name="second")
    assert caplog.text == ""
    local.add_tool(refund)
    public.add_tool(require_scopes("c")(refund), name="third")
    assert caplog.text.count("refund was registered as a tool before require_scopes") == 1
    assert await text_of(local, "refund", []) == refund() == "done"
    assert "lacks the scope c" in await text_of(public, "third", [])


def test_right_above_a_def_no_server_is_searched_for(server, monkeypatch):
    monkeypatch.setattr("gc.get_referrers", lambda *kinds: pytest.fail("it searched"))

    @server.tool()
    @require_scopes("refund")
    def refund() -> str:
        return "done"

    with pytest.raises(AccessDenied):
        refund()
