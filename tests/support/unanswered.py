"""Calls that end at a server's question, without an answer."""

import asyncio

ENDINGS = ["no elicit", "elicit fails", "cancelled"]


async def end_at_the_question(app, tool, ending, **arguments):
    async def elicit(params):
        if ending == "elicit fails":
            raise LookupError
        call.cancel()
        await asyncio.Event().wait()

    options = {} if ending == "no elicit" else {"elicit": elicit}
    call = asyncio.create_task(app.call_tool(tool, options, **arguments))
    await asyncio.gather(call, return_exceptions=True)
