"""Against real servers on the 1.x SDK."""

import asyncio
import contextlib
import logging
import time

import pytest

from holon.client import ToolCallError
from holon.client.generated import create_apps
from support.catalogs import catalog_of
from support.data import ROOT
from support.programs import python_with
from support.servers import free_port, listening
from support.unanswered import ENDINGS, end_at_the_question

pytestmark = [pytest.mark.anyio, pytest.mark.outside]

SERVER = ROOT / "tests" / "support" / "shop_2025.py"


@pytest.fixture(scope="module")
def python():
    return python_with("mcp==1.30.0")


@pytest.fixture(scope="module", params=["stateful", "stateless", "stdio"])
def binding(request, python):
    if request.param == "stdio":
        yield {"command": python, "args": [SERVER, "stdio"]}
        return
    port = free_port()
    with listening([python, SERVER, port, request.param], port):
        yield {"endpoint": f"http://127.0.0.1:{port}/mcp?{request.param}"}


@pytest.fixture
def shop(bind, binding):
    return bind(**binding)


def skip_if_stateless(binding):
    if binding.get("endpoint", "").endswith("stateless"):
        pytest.skip("a stateless 1.x server can't match a later message to a request")


async def next_events(shop):
    """What the server has noted since it was last asked, once there is something."""
    events, deadline = [], time.monotonic() + 30
    while not events and time.monotonic() < deadline:
        events = (await shop.call_tool("about")).structured_content["events"]
    return events


async def test_calls_and_progress(shop):
    orders = await asyncio.gather(*(shop.tools.lookup(id=id) for id in "abcde"))
    assert [order["id"] for order in orders] == list("abcde")
    steps = []
    await shop.tools.count({"progress": lambda step, *_: steps.append(step)}, to=3)
    assert steps == [1, 2, 3]


async def test_concurrent_calls_each_get_their_own_question(shop, binding):
    skip_if_stateless(binding)

    async def ask(topic):
        async def answer(params):
            assert params.message == f"first about {topic}"
            word = (await shop.tools.lookup(id=topic))["id"]
            return {"action": "accept", "content": {"word": word}}

        return (await shop.tools.ask({"elicit": answer}, topic=topic))["result"]

    async def unanswered():
        with pytest.raises(ToolCallError, match="first about nothing"):
            await shop.tools.ask(topic="nothing")

    answers = await asyncio.gather(ask("a"), unanswered(), ask("b"), ask("c"))
    assert answers == ["a", None, "b", "c"]


async def test_cancelling_reaches_the_server(shop, binding):
    skip_if_stateless(binding)
    started = asyncio.Event()
    call = asyncio.create_task(shop.tools.wait({"progress": lambda *_: started.set()}))
    await started.wait()
    call.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await call
    assert await next_events(shop) == ["stopped waiting"]


@pytest.mark.parametrize("ending", ENDINGS)
async def test_a_call_that_ends_at_a_question_is_cancelled_before_the_tool_goes_on(
    binding, ending, caplog
):
    """A tool that went on would finish as its cancellation arrived, which ends the session."""
    skip_if_stateless(binding)
    caplog.set_level(logging.DEBUG, "holon.server.shop")
    shop = create_apps(catalog_of(None), {"shop": binding}).shop

    await end_at_the_question(shop, "confirm", ending)
    assert await next_events(shop) == ["cancelled at the question"]

    # The server then complains of the refusal, which it no longer waits for.
    deadline = time.monotonic() + 30
    while "Internal Server Error" not in caplog.text and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
    logged = [record for record in caplog.records if record.name == "holon.server.shop"]
    assert [record.levelname for record in logged] == ["DEBUG"]


async def test_a_restarted_server_gets_a_new_session(bind, python):
    port = free_port()
    shop = bind(endpoint=f"http://127.0.0.1:{port}/mcp")
    for _ in range(2):
        with listening([python, SERVER, port], port) as server:
            assert (await shop.tools.about())["pid"] == server.pid
