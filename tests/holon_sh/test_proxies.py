import os

import httpx2
import pytest
from starlette.responses import PlainTextResponse

from holon.tooling import new_http_client
from support.servers import serve

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def origin():
    async def app(scope, receive, send):
        if scope["type"] == "http":
            await PlainTextResponse(dict(scope["headers"])[b"host"])(scope, receive, send)

    with serve(app) as origin:
        yield origin


@pytest.fixture(autouse=True)
def unusable_proxy(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ALL_PROXY", "socks://me:hunter22@127.0.0.1:1/")


@pytest.mark.parametrize("exempt", ["a.test, 127.0.0.1", "127.0.0.0/8", "{address}", "{origin}"])
async def test_an_exempt_host_is_reached(origin, monkeypatch, exempt):
    monkeypatch.setenv("NO_PROXY", exempt.format(origin=origin, address=origin[len("http://") :]))
    async with new_http_client(verify=False) as client:
        assert (await client.get(origin)).status_code == 200


async def test_a_usable_proxy_beside_it_is_used(origin, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", origin)
    async with new_http_client(verify=False) as client:
        assert (await client.get("http://127.0.0.1:1/")).text == "127.0.0.1:1"


async def test_a_request_that_needs_it_names_it(origin, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "27.0.0.1,localhost")
    async with new_http_client(verify=False) as client:
        with pytest.raises(httpx2.ProxyError, match=r"ALL_PROXY \(socks://127.0.0.1:1/\) can't"):
            await client.get(origin)
