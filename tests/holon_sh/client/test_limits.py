import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from holon.binding import as_caller, end_sessions, set_connection_limits
from holon.client import CallTimeout
from holon.testing import as_principal
from support import scripted

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def _default_limits():
    yield
    set_connection_limits()


def ended(gateway):
    return [seen.headers["mcp-session-id"] for seen in gateway.seen if seen.method == "DELETE"]


def sessions(gateway):
    return [call.headers["mcp-session-id"] for call in gateway.calls()]


@pytest.mark.parametrize("known", [True, False])
def test_the_limit_is_a_ceiling_on_children_across_threads(bind, tmp_path, known):
    shop = bind(command=sys.executable, args=["-S", "-P", scripted.__file__, str(tmp_path)])
    set_connection_limits(max_connections=4)
    pids, alive = [], []

    async def call(user):
        with as_caller(user if known else None):
            pids.append((await shop.call_tool("about")).structured_content["pid"])
            alive.append(sum(map(psutil.pid_exists, pids)))

    async def calls(users):
        await asyncio.gather(*map(call, users))

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(asyncio.run, [calls("abcdef"), calls("ghijkl")]))
    assert len(set(pids)) == 12 and max(alive) <= 4


async def test_the_session_idle_longest_makes_room_and_that_is_logged(shop, gateway, caplog):
    gateway.generation = "2025"
    set_connection_limits(max_connections=2)
    for user in "abaca":
        with as_caller(user):
            await shop.tools.lookup(id="A7")
    a, b, *_ = sessions(gateway)
    assert sessions(gateway)[::2] == [a, a, a] and ended(gateway) == [b]
    assert "max_connections" in caplog.text


async def test_a_call_that_finds_no_room_in_time_says_so(reach, site):
    set_connection_limits(max_connections=1)
    shop = reach("stream")
    with as_caller("ada"):
        busy = asyncio.create_task(shop.call_tool("ignore"))
        await site.until(lambda: site.script.params_of("tools/call"))
    with pytest.raises(CallTimeout, match=r"not sent.*set_connection_limits"):
        await shop.call_tool("about", {"timeout": 0.05})
    waiting = asyncio.create_task(shop.call_tool("about"))
    set_connection_limits(max_connections=2)
    assert not (await waiting).is_error
    busy.cancel()


async def test_calls_that_hold_no_state_do_not_wait(bind, gateway):
    set_connection_limits(max_connections=1)
    shop = bind(endpoint=gateway.url, reuse=False)
    busy = asyncio.create_task(shop.tools.wait())
    await gateway.until("tools/call")
    await shop.tools.lookup(id="A7")
    assert busy.cancel()


async def test_an_idle_session_is_ended_and_that_is_logged(shop, gateway, caplog):
    gateway.generation = "2025"
    set_connection_limits(idle_seconds=0.05)
    await shop.tools.wait(seconds=0.1)
    await gateway.until("DELETE")
    await shop.tools.lookup(id="A7")
    assert len(set(sessions(gateway))) == 2 and "idle_seconds" in caplog.text


async def test_a_program_ends_one_callers_sessions(shop, gateway, caplog):
    gateway.generation = "2025"

    async def everyone_calls():
        for caller in (as_caller("ada"), as_caller("bob"), as_principal("eve")):
            with caller:
                await shop.tools.lookup(id="A7")

    await everyone_calls()
    end_sessions("ada")
    with as_principal("eve"):
        await asyncio.to_thread(end_sessions)
    await everyone_calls()
    await gateway.until("DELETE", 2)
    ada, bob, eve, *later = sessions(gateway)
    assert set(ended(gateway)) == {ada, eve} and {ada, bob, eve} & {*later} == {bob}
    assert not caplog.text


@pytest.mark.parametrize("limit", [{"max_connections": 0}, {"idle_seconds": "60"}])
def test_a_limit_is_a_positive_number(limit):
    with pytest.raises(ValueError, match=next(iter(limit))):
        set_connection_limits(**limit)


@pytest.mark.parametrize("transport", ["stdio", "stream"])
def test_loops_that_were_left_open_do_not_keep_every_place(reach, transport, caplog):
    """As in a plain view that makes a loop for each request, and never closes it."""
    set_connection_limits(max_connections=2)
    shop, loops, pids = reach(transport), [], []

    def call(user, loop):
        with as_caller(user):
            result = loop.run_until_complete(shop.call_tool("about", {"timeout": 30}))
        pids.append(result.structured_content["pid"])

    try:
        for user in "abcd":
            loops.append(asyncio.new_event_loop())
            call(user, loops[-1])
        call("a", loops[0])
        if transport == "stdio":
            assert len(set(pids)) == 5 and sum(map(is_running, pids)) == 2
        assert caplog.text.count("max_connections") == 3
    finally:
        for loop in loops:
            loop.close()


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
