import asyncio
import sys
import time

import psutil
import pytest
from mcp import MCPError
from mcp.server import MCPServer
from mcp.server.mcpserver import Context

from holon.binding import as_caller
from holon.client import ConnectFailed, connect, connect_sync
from support import scripted
from support.servers import free_port, serve

pytestmark = pytest.mark.anyio

URI = "board://note"


def make_board(note="empty", **settings):
    server, notes = MCPServer("board", log_level=None, **settings), [note]
    server.resource(URI, name="note")(lambda: notes[-1])

    @server.tool()
    async def pin(note: str, ctx: Context) -> None:
        notes.append(note)
        await ctx.notify_resource_updated(URI)

    return server


@pytest.fixture(params=["http", "in process"])
def board(request):
    if request.param == "in process":
        yield make_board()
    else:
        with serve(make_board().streamable_http_app()) as origin:
            yield f"{origin}/mcp"


async def text_of(updates):
    return (await anext(updates)).contents[0].text


async def test_it_yields_the_resource_and_then_each_change(board):
    app, seen = await connect(board), []
    async for result in app.watch_resource(URI):
        seen.append(result.contents[0].text)
        if len(seen) == 3:
            break
        await app.tools.pin(note=f"note {len(seen)}")
    assert seen == ["empty", "note 1", "note 2"]


def test_and_so_without_await(board):
    app = connect_sync(board)
    updates = app.watch_resource(URI)
    assert next(updates).contents[0].text == "empty"
    app.tools.pin(note="new")
    assert next(updates).contents[0].text == "new"


@pytest.mark.parametrize("transport", ["stream", "sse"])
async def test_on_the_2025_protocol_the_last_watcher_unsubscribes(reach, site, transport):
    script, shop = site.script, reach(transport)
    script.on |= {
        "resources/subscribe": lambda params: b'{"result": []}',
        "resources/unsubscribe": lambda params: {},
        "resources/read": lambda params: {"contents": [{"uri": URI, "text": str(time.time())}]},
    }
    watchers = [shop.watch_resource(URI), shop.watch_resource(URI)]
    before = [await text_of(each) for each in watchers]
    script.before_reply = [("notifications/resources/updated", {"uri": URI})]
    await shop.call_tool("pid", {"elicit": print})
    async with asyncio.timeout(20):
        assert not {await text_of(each) for each in watchers} & set(before)
    await watchers[0].aclose()
    assert not script.params_of("resources/unsubscribe")
    await watchers[1].aclose()
    assert len(script.params_of("resources/unsubscribe")) == 1


async def test_a_child_that_dies_is_replaced_and_none_outlives_the_loop(bind):
    shop = bind(command=sys.executable, args=["-S", "-P", scripted.__file__])
    with as_caller(None):
        updates = shop.watch_resource(URI)
        psutil.Process(first := int(await text_of(updates))).kill()
        second = int(await text_of(updates))
    await updates.aclose()
    assert second != first and not psutil.pid_exists(second)


async def test_it_goes_on_after_a_restart_and_fails_if_the_server_stays_away():
    port = free_port()
    with serve(make_board("old").streamable_http_app(), port) as origin:
        updates = (await connect(f"{origin}/mcp")).watch_resource(URI)
        assert await text_of(updates) == "old"
    with serve(make_board("new").streamable_http_app(), port):
        assert await text_of(updates) == "new"
    with pytest.raises(ConnectFailed):
        await anext(updates)


async def test_a_server_that_sends_no_updates_is_an_error(reach):
    for app in (await connect(make_board(subscriptions=False)), reach("json")):
        with pytest.raises(MCPError, match="no updates"):
            await anext(app.watch_resource(URI))
