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
