"""The middleware example, in a real server with the SDK's own client."""

import contextlib
import runpy

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings

from halo_format import MemoryStore
from halo_format.hosts import usage
from support.data import ROOT
from support.halo_results import answers, map_id, rows, wanted_note
from support.servers import serve

pytestmark = pytest.mark.anyio

HaloMiddleware = runpy.run_path(str(ROOT / "docs/examples/halo_middleware.py"))["HaloMiddleware"]


class NamesAsTokens:
    async def verify_token(self, token):
        return AccessToken(token=token, client_id="one-app", scopes=[], subject=token)


def shop(store, **settings):
    server = MCPServer("shop", middleware=[HaloMiddleware(store)], **settings)

    @server.tool()
    def orders(marker: str) -> dict[str, list[dict]]:
        return rows(50_000, marker)

    return server


@pytest.fixture(scope="module")
def served():
    store, auth = (
        MemoryStore(),
        AuthSettings(issuer_url="http://127.0.0.1", resource_server_url=None),
    )
    with serve(shop(store, token_verifier=NamesAsTokens(), auth=auth).streamable_http_app()) as url:
        yield f"{url}/mcp", store


@contextlib.asynccontextmanager
async def signed_in(url, who, mode):
    async with (
        httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {who}"}, timeout=60, trust_env=False
        ) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


async def fetch(client, ref):
    return answers((await client.call_tool("halo_fetch", {"refs": [ref]})).content[0].text)[0]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_each_caller_reads_their_own_maps_and_nobody_elses(served, mode):
    url, store = served
    async with signed_in(url, f"ann-{mode}", mode) as ann:
        assert [tool.name for tool in (await ann.list_tools()).tools] == ["orders", "halo_fetch"]
        [shown] = (await ann.call_tool("orders", {"marker": "for-ann"})).content
    assert len(shown.text) < 3_000 and "for-ann" not in shown.text
    ref = wanted_note(map_id(shown.text))
    async with signed_in(url, f"ann-{mode}", mode) as ann, signed_in(url, "bob", mode) as bob:
        assert (await fetch(ann, ref))["value"].endswith("for-ann")
        assert (await fetch(bob, ref))["error"] == "UnknownHandle"
    [counted] = [row for row in usage(store) if f"ann-{mode}" in row.session]
    assert (counted.shown, counted.fetches) == (len(shown.text.encode()), 1)


async def test_a_caller_who_has_not_signed_in_gets_results_whole():
    async with Client(shop(store := MemoryStore())) as client:
        assert (await client.call_tool("orders", {"marker": "x"})).structured_content == rows(
            50_000, "x"
        )
    assert store.sessions() == []
