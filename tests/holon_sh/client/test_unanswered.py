"""What a 2025 server hears when a call ends while its question is open."""

import asyncio

import pytest
from starlette.responses import Response

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("ending", ["no elicit", "elicit fails", "cancelled"])
async def test_the_cancellation_comes_first_and_then_the_refusal(shop, gateway, ending):
    gateway.generation = "2025"
    # A server that ignores cancellations, and so needs the refusal to let go of the tool.
    gateway.faults["notifications/cancelled"] = [Response(status_code=202)]

    async def elicit(params):
        if ending == "elicit fails":
            raise LookupError
        call.cancel()
        await asyncio.Event().wait()

    options = {} if ending == "no elicit" else {"elicit": elicit}
    call = asyncio.create_task(shop.call_tool("ask", options, topic="t"))
    await asyncio.gather(call, return_exceptions=True)
    await gateway.until("answer")
    assert gateway.methods()[-3:] == ["tools/call", "notifications/cancelled", "answer"]
    (refusal,) = (seen.body for seen in gateway.seen if seen.method == "answer")
    assert refusal["error"]["message"] == "The client did not answer"


async def test_what_a_server_says_as_the_connection_closes_is_not_read(bind, gateway, caplog):
    """A 1.x server complains then of the refusal, and the SDK would log a traceback."""
    gateway.generation = "2025"
    ending, said = asyncio.Event(), asyncio.Event()

    async def shared_stream(scope, receive, send):
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await ending.wait()
        event = b'data: {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}\n\n'
        await send({"type": "http.response.body", "body": event, "more_body": True})
        while (await receive())["type"] != "http.disconnect":
            pass
        said.set()

    async def goodbye(scope, receive, send):
        ending.set()
        await said.wait()
        await Response()(scope, receive, send)

    gateway.faults = {"GET": [shared_stream], "DELETE": [goodbye]}
    await bind(endpoint=gateway.url, reuse=False).call_tool("ask", topic="t")
    assert gateway.methods()[-1] == "DELETE"
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
