"""A plain 2026 call goes round the SDK's session, and must end as one that goes through it."""

import pytest
from mcp import MCPError
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse

pytestmark = pytest.mark.anyio

BOTH_WAYS = pytest.mark.parametrize("options", [{}, {"progress": print}], ids=["direct", "session"])


def reply(**members):
    async def respond(scope, receive, send):
        asked = await Request(scope, receive).json()
        await JSONResponse({"jsonrpc": "2.0", "id": asked["id"], **members})(scope, receive, send)

    return respond


@BOTH_WAYS
@pytest.mark.parametrize(
    "members",
    [
        {"error": {"code": -32602, "message": "no stock"}, "result": {"content": []}},
        {"error": {"code": "-32602", "message": "no stock"}},
    ],
)
async def test_a_servers_error_is_never_lost(shop, gateway, options, members):
    gateway.faults["tools/call"] = [reply(**members)]
    with pytest.raises(MCPError, match="no stock") as caught:
        await shop.tools.lookup(options, id="A7")
    assert caught.value.code == -32602


@BOTH_WAYS
@pytest.mark.parametrize("status", [301, 302, 303])
async def test_a_redirect_that_is_not_followed_says_where_to(shop, gateway, options, status):
    gateway.faults["tools/call"] = [RedirectResponse("/moved?key=hunter22", status)]
    with pytest.raises(MCPError, match=f"{gateway.origin}/moved") as caught:
        await shop.tools.lookup(options, id="A7")
    assert "hunter22" not in str(caught.value) and len(gateway.calls()) == 1


async def test_the_answer_to_another_request_is_not_taken(shop, gateway):
    result = {"content": [], "structuredContent": {"id": "B8", "total": 1.0}}
    gateway.faults["tools/call"] = [reply(id="another's", result=result)]
    with pytest.raises(MCPError, match="another request"):
        await shop.tools.lookup(id="A7")
