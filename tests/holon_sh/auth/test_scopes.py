from typing import Annotated

import pytest
from mcp import Client
from mcp.server import MCPServer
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
