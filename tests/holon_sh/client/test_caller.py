import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.sse import sse_client
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token

from holon.client.generated import create_apps
from holon.testing import as_principal
from support.catalogs import catalog_of
from support.servers import serve
from support.shop import make_shop

pytestmark = pytest.mark.anyio


def sessions(gateway):
    return [call.headers["mcp-session-id"] for call in gateway.calls()]


async def test_each_principal_has_a_session_of_its_own(shop, gateway):
    gateway.generation = "2025"
    for subject, issuer in [("ada", "one"), ("bob", "one"), ("ada", "two"), ("ada", "one")]:
        with as_principal(subject, issuer=issuer):
            await shop.tools.lookup(id="A7")
    await shop.tools.lookup(id="A7")
    assert sessions(gateway)[0] == sessions(gateway)[3]
    assert len(set(sessions(gateway))) == 4


async def test_tokens_without_a_subject_are_told_apart(shop, gateway):
    gateway.generation = "2025"
    for token in ("one", "two", "one"):
        with as_principal(""):
            get_access_token().token = token
            await shop.tools.lookup(id="A7")
    first, second, third = sessions(gateway)
    assert first == third != second


async def test_neither_cookies_nor_the_token_cross_over(shop, gateway, generation):
    gateway.extra_headers = [(b"set-cookie", b"who=ada; Path=/")]
    with as_principal("ada"):
        await shop.tools.lookup(id="A7")
        await shop.tools.lookup(id="A7")
    gateway.extra_headers = []
    with as_principal("bob"):
        await shop.tools.lookup(id="A7")
    kept = "who=ada" if generation == "2025" else None
    assert [call.headers.get("cookie") for call in gateway.calls()] == [kept, kept, None]
    assert "test-token" not in repr(gateway.seen)


async def test_an_in_process_server_does_not_see_the_token(bind):
    with as_principal("ada"):
        assert (await bind(server=make_shop()).tools.about())["subject"] is None
        assert get_access_token().subject == "ada"


async def test_nor_does_one_behind_an_asgi_transport(bind):
    server, seen_by_auth = make_shop(), []
    transport = httpx2.ASGITransport(server.streamable_http_app())

    class Exchanging(httpx2.Auth):
        def auth_flow(self, request):
            seen_by_auth.append(get_access_token().subject)
            yield request

    shop = bind(
        endpoint="http://127.0.0.1:1/mcp",
        auth=Exchanging(),
        http_client=lambda: httpx2.AsyncClient(transport=transport),
    )
    async with server.session_manager.run():
        with as_principal("ada"):
            assert (await shop.tools.about())["subject"] is None
    assert set(seen_by_auth) == {"ada"}


def relay_to(shop):
    server = MCPServer("relay")

    @server.tool()
    async def relay() -> None:
        await asyncio.create_task(shop.tools.lookup(id="A7"))

    return server


async def test_an_in_process_servers_own_calls_stay_apart(shop, gateway):
    gateway.generation = "2025"
    middle = create_apps(catalog_of(None), {"shop": {"server": relay_to(shop)}}).shop
    for user in ("ada", "bob", "ada"):
        with as_principal(user):
            await middle.call_tool("relay")
    first, second, third = sessions(gateway)
    assert first == third != second


@pytest.mark.parametrize("front", ["auto", "legacy", "mounted", "sse"])
async def test_anonymous_http_requests_share_no_session(shop, gateway, front):
    gateway.generation = "2025"
    server = relay_to(shop)
    app = server.sse_app() if front == "sse" else server.streamable_http_app()
    if front == "mounted":
        app.mount("/mounted", server.session_manager.handle_request)
    with serve(app) as origin:
        url = f"{origin}/mounted/" if front == "mounted" else f"{origin}/mcp"
        transport = sse_client(f"{origin}/sse") if front == "sse" else url
        async with Client(
            transport, mode="legacy" if front in ("legacy", "sse") else "auto"
        ) as client:
            for _ in range(3):
                assert not (await client.call_tool("relay")).is_error
    assert len(set(sessions(gateway))) == 3
