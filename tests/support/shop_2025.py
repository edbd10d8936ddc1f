"""A server on the 1.x SDK, for an environment that has it: `stdio`, or `PORT [stateless]`."""

import os
import sys

import anyio
from mcp import McpError
from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

port = 0 if sys.argv[1] == "stdio" else int(sys.argv[1])
server = FastMCP("shop", port=port, stateless_http="stateless" in sys.argv, log_level="ERROR")
events = []


class Order(BaseModel):
    id: str
    total: float


class Reply(BaseModel):
    word: str


@server.tool()
async def lookup(id: str) -> Order:
    return Order(id=id, total=9.5)


@server.tool()
async def about() -> dict[str, object]:
    news = events.copy()
    events.clear()
    return {"pid": os.getpid(), "events": news}


@server.tool()
async def ask(topic: str, ctx: Context) -> str:
    reply = await ctx.elicit(f"first about {topic}", Reply)
    return reply.data.word if reply.action == "accept" else reply.action


@server.tool()
async def confirm(ctx: Context) -> None:
    try:
        await ctx.elicit("sure?", Reply)
    except McpError:
        events.append("went on with no answer")
    except anyio.get_cancelled_exc_class():
        events.append("cancelled at the question")
        raise


@server.tool()
async def count(to: int, ctx: Context) -> int:
    for step in range(1, to + 1):
        await ctx.report_progress(step, to, f"step {step}")
    return to


@server.tool()
async def wait(ctx: Context, seconds: float = 1000) -> str:
    try:
        await ctx.report_progress(0)
        await anyio.sleep(seconds)
    finally:
        events.append("stopped waiting")
    return "waited"


server.run("streamable-http" if port else "stdio")
