"""The runtime's test server. Its arguments are `stdio`, `sse PORT` or `PORT JOURNAL GENERATION`."""

import os
import sys
from typing import Annotated, Any
from unittest import mock

import anyio
import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.mcpserver import Context, Elicit, ElicitationResult, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field
from starlette.responses import Response


class Order(BaseModel):
    id: str
    total: float


class Reply(BaseModel):
    word: str
    times: int = 2


def first_question(topic: str):
    return Elicit(f"first about {topic}", Reply)


def second_question(topic: str, first: Annotated[Reply, Resolve(first_question)]):
    return Elicit(f"second about {topic}", Reply)


def make_shop(note=lambda event: None, **settings):
    """The server; it tells `note` what its tools do."""
    # MCPServer would otherwise configure logging for the whole process.
    with mock.patch("logging.basicConfig"):
        server = MCPServer("shop", **settings)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def lookup(id: str) -> Order:
        if id == "missing":
            raise ToolError("no such order")
        return Order(id=id, total=9.5)

    @server.tool()
    async def charge(id: str) -> str:
        note(f"charge {id}")
        return id

    @server.tool()
    async def wait(seconds: float = 1000) -> str:
        note("waiting")
        try:
            await anyio.sleep(seconds)
        except anyio.get_cancelled_exc_class():
            note("cancelled")
            raise
        return "waited"

    @server.tool()
    async def count(to: int, ctx: Context) -> int:
        for step in range(1, to + 1):
            await ctx.report_progress(step, to, f"step {step}")
        return to

    @server.tool(structured_output=False)
    async def fill(size: int, ctx: Context) -> str:
        await ctx.report_progress(0)
        return "x" * size

    @server.tool()
    async def ask(
        topic: str, reply: Annotated[ElicitationResult[Reply], Resolve(first_question)]
    ) -> str:
        return reply.data.word * reply.data.times if reply.action == "accept" else reply.action

    @server.tool()
    async def ask_twice(
        topic: str,
        first: Annotated[Reply, Resolve(first_question)],
        second: Annotated[Reply, Resolve(second_question)],
    ) -> str:
        return f"{first.word}, {second.word}"

    @server.tool()
    async def route(
        region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})],
    ) -> str:
        return region

    @server.tool()
    async def about(ctx: Context) -> dict[str, Any]:
        token = get_access_token()
        return {
            "pid": os.getpid(),
            "cwd": os.getcwd(),
            "flavour": os.environ.get("FLAVOUR"),
            "meta": dict(ctx.request_context.meta or {}),
            "subject": token and token.subject,
        }

    @server.tool()
    async def crash() -> str:
        print("out of cheese", os.environ.get("FLAVOUR"), file=sys.stderr, flush=True)
        os._exit(3)

    @server.resource("shop://hours")
    def hours() -> str:
        return "nine to five"

    @server.prompt()
    def greet(name: str, tone: str = "warm") -> str:
        return f"a {tone} hello to {name}"

    return server


def serve_http(port, journal, generation):
    descriptor = os.open(journal, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    app = make_shop(lambda event: os.write(descriptor, f"{event}\n".encode())).streamable_http_app()

    async def as_2025(scope, receive, send):
        is_2026 = b"mcp-method" in dict(scope.get("headers", ()))
        await (Response(status_code=400) if is_2026 else app)(scope, receive, send)

    uvicorn.run(as_2025 if generation == "2025" else app, port=int(port), log_config=None)


if __name__ == "__main__":
    if sys.argv[1] == "stdio":
        make_shop().run()
    elif sys.argv[1] == "sse":
        make_shop().run("sse", port=int(sys.argv[2]))
    else:
        serve_http(*sys.argv[1:])
