"""The official MCP client, connected through `halo proxy`, and a server to put behind it."""

import contextlib
import json
import sys
from typing import Annotated

import anyio
from mcp import Client, StdioServerParameters, types
from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Elicit, Image, Resolve
from pydantic import BaseModel, Field

HALO = [sys.executable, "-m", "halo_format.cli"]


@contextlib.asynccontextmanager
async def connected(command, environment, **options):
    program, *args = map(str, command)
    parameters = StdioServerParameters(command=program, args=args, env=environment)
    async with Client(parameters, **options) as client:
        yield client


async def fetched(client, ref):
    """The value of one ref, in one call."""
    reply = await client.call_tool("halo_fetch", {"refs": [ref]})
    answer = json.loads(reply.content[0].text)[ref]
    assert answer["ok"], answer
    return reply.content[1].text if "text" in answer else answer["value"]


class Row(BaseModel):
    id: int
    name: str


class Answer(BaseModel):
    count: int


def ask_count() -> Elicit[Answer]:
    return Elicit("How many?", Answer)


def make_server():
    server = MCPServer("behind", log_level="ERROR")
    cancelled = anyio.Event()

    @server.tool()
    def rows(count: int) -> list[Row]:
        return [Row(id=n, name=f"row {n}") for n in range(count)]

    @server.tool()
    def asked_rows(answer: Annotated[Answer, Resolve(ask_count)]) -> list[Row]:
        return rows(answer.count)

    @server.tool(meta={"ui": {"resourceUri": "ui://chart"}})
    def chart() -> list[Row]:
        return rows(500)

    @server.tool(structured_output=False)
    def picture():
        return ["caption " * 3000, Image(data=b"pixels", format="png")]

    @server.tool(structured_output=False)
    def fail(count: int):
        return types.CallToolResult(content=[types.TextContent(text="no " * count)], is_error=True)

    @server.tool()
    def total(items: list[Row]) -> int:
        return sum(item.id for item in items)

    @server.tool()
    def where(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        return region

    @server.tool()
    async def hang(context: Context) -> None:
        try:
            await context.report_progress(1, 2)
            await anyio.sleep_forever()
        finally:
            cancelled.set()

    @server.tool()
    async def await_cancellation() -> bool:
        await cancelled.wait()
        return True

    @server.resource("data://long")
    def long() -> str:
        return "long " * 5000

    @server.prompt()
    def greet(name: str) -> str:
        return f"Hello, {name}. " * 1000

    return server


if __name__ == "__main__":
    if sys.argv[1:]:
        make_server().run(sys.argv[1], port=int(sys.argv[2]))
    else:
        make_server().run()
