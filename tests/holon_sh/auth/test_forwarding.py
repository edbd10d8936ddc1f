"""A dependency never receives the token of the caller on whose behalf it is called."""

import contextlib
import json

import pytest
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.mcpserver import Context

from holon.auth import protect
from holon.client.generated import AppSpec, Catalog, create_apps, create_sync_apps
from holon.context import get_context
from support.issuer import AUDIENCE, call_over_http
from support.servers import serve


def new_dependency():
    dependency = MCPServer("stock", log_level=None)

    @dependency.tool()
    def received(ctx: Context) -> str:
        access, request = get_access_token(), ctx.request_context
        headers = dict(request.request.headers) if request.request else {}
        return json.dumps(
            {"token": access and access.token, "headers": headers, "params": request.params}
        )

    return dependency


@pytest.mark.parametrize("reuse", [True, False])
@pytest.mark.parametrize("way", ["in process", "over HTTP", "with its own token"])
def test_the_callers_token_stays_with_the_server_it_was_sent_to(http, issuer, tmp_path, way, reuse):
    catalog = Catalog(call_style="keywords", root=tmp_path, apps=[AppSpec("stock", "stock")])
    own = "Bearer own" if way == "with its own token" else None
    server = MCPServer("orders", log_level=None)
    protect(server, issuer=issuer.url, resource=AUDIENCE)

    @server.tool()
    async def in_async() -> list[str]:
        result = await create_apps(catalog, bindings).stock.call_tool("received")
        return [result.content[0].text, get_context().principal.subject]

    @server.tool()
    def in_sync() -> list[str]:
        result = create_sync_apps(catalog, bindings).stock.call_tool("received")
        return [result.content[0].text, get_context().principal.subject]

    with contextlib.ExitStack() as stack:
        if way == "in process":
            binding = {"server": new_dependency()}
        else:
            url = stack.enter_context(serve(new_dependency().streamable_http_app()))
            binding = {"endpoint": f"{url}/mcp", "headers": {"Authorization": own} if own else {}}
        bindings = {"stock": binding | {"reuse": reuse}}
        url = stack.enter_context(serve(server.streamable_http_app()))

        for user in ("alice", "bob"):
            token = issuer.token(sub=user)
            for tool in ("in_async", "in_sync"):
                result = call_over_http(http, f"{url}/mcp", tool, token).json()["result"]
                received, caller_afterwards = result["structuredContent"]["result"]
                assert token not in received
                assert json.loads(received)["token"] is None
                assert json.loads(received)["headers"].get("authorization") == own
                assert caller_afterwards == user
