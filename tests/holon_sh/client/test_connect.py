import sys
from pathlib import Path

import anyio
import pytest
from mcp import MCPError
from starlette.responses import HTMLResponse, Response

from holon.client import ConnectFailed, ServerError, Unauthorized
from holon.client._connect.connector import open_client
from support.gateway import silence

pytestmark = pytest.mark.anyio


@pytest.fixture
def opened(gateway, monkeypatch):
    monkeypatch.setenv("SHOP_AT", gateway.url)
    return open_client("shop", {"endpoint": "${SHOP_AT}"}, root=Path())


async def test_either_generation_can_be_listed(opened, generation):
    async with opened as client:
        assert client.protocol_version.startswith(generation)
        assert "lookup" in [tool.name for tool in (await client.list_tools()).tools]


@pytest.mark.parametrize(
    ("response", "kind"),
    [(Response(status_code=401), Unauthorized), (HTMLResponse(), ConnectFailed)],
)
async def test_a_failure_on_entry_is_one_error(opened, gateway, response, kind):
    gateway.faults = {"server/discover": [response], "initialize": [response]}
    with pytest.raises(kind, match=r"^shop: "):
        async with opened:
            pass


async def test_a_failure_inside_is_one_error(opened, gateway, generation):
    gateway.faults["tools/list"] = [Response(status_code=500)]
    with pytest.raises(ServerError):
        async with opened as client:
            await client.list_tools()


async def test_a_protocol_error_keeps_its_code(opened):
    with pytest.raises(MCPError) as caught:
        async with opened as client:
            await client.read_resource("shop://gone")
    assert caught.value.code == -32602


async def test_it_declares_what_the_runtime_declares(opened, gateway, shop):
    async with opened as client:
        await client.list_tools()
    await shop.tools.lookup(id="A7")
    key = "io.modelcontextprotocol/clientCapabilities"
    listing, call = (seen.body["params"]["_meta"][key] for seen in gateway.seen[1::2])
    assert listing == call != {}


async def test_the_blocks_own_error_passes(opened):
    with pytest.raises(LookupError):
        async with opened:
            raise LookupError


@pytest.mark.parametrize("method", ["server/discover", "tools/list"])
async def test_an_outer_deadline_holds(opened, gateway, method):
    gateway.faults[method] = [silence(gateway)]
    with pytest.raises(TimeoutError), anyio.fail_after(0.2):
        async with opened as client:
            await client.list_tools()


async def test_a_childs_last_lines_are_in_the_message(tmp_path, capfd):
    binding = {"command": sys.executable, "args": ["-S", "-c", "import not_installed"]}
    with pytest.raises(ConnectFailed, match="No module named 'not_installed'") as caught:
        async with open_client("shop", binding, root=tmp_path):
            pass
    assert "\n" not in str(caught.value)
    assert capfd.readouterr().err == ""
