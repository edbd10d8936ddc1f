"""What `holon.auth._sdk` takes from the SDK's insides, and what happens when that is gone.

fastmcp's part is tested in `test_fastmcp.py`, by the mounted tool and the unprotected server.
"""

import functools

import pytest
from mcp.server import MCPServer
from mcp.server.auth.middleware.bearer_auth import RequireAuthMiddleware
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from holon.auth import _sdk, protect, require_scopes
from support.issuer import AUDIENCE, call_over_http


def new_server(issuer):
    server = MCPServer("orders", log_level=None)
    protect(server, issuer=issuer.url, resource=AUDIENCE)
    server.custom_route("/health", ["GET"])(lambda request: PlainTextResponse("ok"))

    @require_scopes("refund")
    @server.tool()
    def refund() -> str:
        return "done"

    return server


def test_a_tools_function_can_be_found():
    server = MCPServer("orders", log_level=None)
    server.add_tool(function := lambda: "done", name="refund")
    function_of = _sdk.tool_functions(server)
    assert (function_of("refund"), function_of("other")) == (function, None)


@pytest.mark.parametrize(("builder", "count"), [("streamable_http_app", 1), ("sse_app", 2)])
def test_the_verifier_makes_the_sdk_guard_each_mcp_route(issuer, builder, count):
    app = getattr(MCPServer, builder)(new_server(issuer))
    assert sum(isinstance(route.app, RequireAuthMiddleware) for route in app.routes) == count


@pytest.mark.parametrize(
    ("transport", "builder"), [("streamable-http", "streamable_http_app"), ("sse", "sse_app")]
)
def test_run_calls_the_replaced_builder(transport, builder, monkeypatch):
    def stop(build, **options):
        raise InterruptedError

    server = MCPServer("orders", log_level=None)
    _sdk.wrap_app_builder(server, builder, stop)
    monkeypatch.setattr("uvicorn.Server.serve", lambda self: pytest.fail("it built its own app"))
    with pytest.raises(InterruptedError):
        server.run(transport, port=0)


def test_if_the_verifier_is_not_taken_every_route_needs_a_token(issuer, monkeypatch, caplog):
    monkeypatch.setattr(_sdk, "set_token_verifier", lambda server, verifier: None)
    with TestClient(new_server(issuer).streamable_http_app(), base_url=AUDIENCE[:-4]) as client:
        tokens = [None, "garbage", issuer.token(), issuer.token(scope="refund")]
        responses = [call_over_http(client, "/mcp", "refund", token) for token in tokens]
        assert [response.status_code for response in responses] == [401, 401, 403, 200]
        assert not responses[-1].json()["result"]["isError"]
        assert client.get("/health").status_code == 401
        assert client.get("/.well-known/oauth-protected-resource/mcp").status_code == 200
    assert "every route now needs a token" in caplog.text


def test_if_functions_cannot_be_found_no_scope_is_waived(issuer, monkeypatch, caplog):
    monkeypatch.delattr("mcp.server.mcpserver.tools.Tool")
    monkeypatch.setattr("holon.auth._scopes._ever_required", set())
    with TestClient(new_server(issuer).streamable_http_app(), base_url=AUDIENCE[:-4]) as client:
        tokens = [issuer.token(), issuer.token(scope="refund")]
        statuses = [call_over_http(client, "/mcp", "refund", token).status_code for token in tokens]
    assert statuses == [403, 200]
    assert "every tool now needs every scope" in caplog.text


@pytest.mark.anyio
async def test_a_registered_function_can_be_found_and_replaced():
    server = MCPServer("orders", log_level=None)
    server.add_tool(function := lambda: "old", name="refund")
    [tool] = [each for each in _sdk.registrations() if each.fn is function]
    _sdk.replace_function(tool, lambda: "new")
    assert (await server.call_tool("refund", {})).content[0].text == "new"


def test_if_registrations_cannot_be_found_the_log_says_so(monkeypatch, caplog):
    monkeypatch.delattr("mcp.server.mcpserver.tools.Tool")
    perhaps_registered = functools.partial(str, "done")
    require_scopes("refund")(perhaps_registered)
    assert "require_scopes guards nothing if it is above" in caplog.text
