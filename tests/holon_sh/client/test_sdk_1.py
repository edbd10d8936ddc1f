"""Against real servers on the 1.x SDK."""

import asyncio
import contextlib
import time

import pytest

from holon.client import ToolCallError
from support.data import ROOT
from support.programs import python_with
from support.servers import free_port, listening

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

    # On a busy machine a stream here sometimes ends with no response, for a cause not yet known.
    # The call then fails clearly, so only that failure is tried again.
    for _ in range(8):
        calls = ask("a"), unanswered(), ask("b"), ask("c")
        answers = await asyncio.gather(*calls, return_exceptions=True)
        if not any("ended without a response" in str(each) for each in answers):
            break
    assert answers == ["a", None, "b", "c"]


async def test_cancelling_reaches_the_server(shop, binding):
    skip_if_stateless(binding)
    started = asyncio.Event()
    call = asyncio.create_task(shop.tools.wait({"progress": lambda *_: started.set()}))
    await started.wait()
    call.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await call
    events, deadline = [], time.monotonic() + 30
    while not events and time.monotonic() < deadline:
        events = (await shop.tools.about())["events"]
    assert events == ["stopped waiting"]


async def test_a_restarted_server_gets_a_new_session(bind, python):
    port = free_port()
    shop = bind(endpoint=f"http://127.0.0.1:{port}/mcp")
    for _ in range(2):
        with listening([python, SERVER, port], port) as server:
            assert (await shop.tools.about())["pid"] == server.pid
