"""One contender: `client.py NAME URL`. For each line `TOOL COUNT`, prints its CPU ms per call."""

import asyncio
import json
import sys
import time
from contextlib import AsyncExitStack
from pathlib import Path

import httpx2
import mcp

VERSION = "2026-07-28"


async def floor(url, stack):
    http = await stack.enter_async_context(httpx2.AsyncClient())
    meta = {
        "io.modelcontextprotocol/protocolVersion": VERSION,
        "io.modelcontextprotocol/clientCapabilities": {},
    }

    async def call(tool):
        headers = {
            "accept": "application/json, text/event-stream",
            "mcp-protocol-version": VERSION,
            "mcp-method": "tools/call",
            "mcp-name": tool,
        }
        params = {"name": tool, "arguments": {"id": 7}, "_meta": meta}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        response = await http.post(url, json=body, headers=headers)
        return json.loads(response.content)["result"]["structuredContent"]

    return call


async def sdk(url, stack, kind=mcp.Client):
    client = await stack.enter_async_context(kind(url))

    async def call(tool):
        return (await client.call_tool(tool, {"id": 7})).structured_content

    return call


async def fastmcp(url, stack):
    from fastmcp import Client

    return await sdk(url, stack, Client)


async def holon_tools(url, create, **binding):
    from holon.client import generated

    async with mcp.Client(url) as client:
        tools = [
            generated.ToolSpec(
                t.name, t.name, json.dumps(t.input_schema), json.dumps(t.output_schema)
            )
            for t in (await client.list_tools()).tools
        ]
    app = generated.AppSpec("bench", "bench", tools=tools)
    catalog = generated.Catalog(call_style="keywords", root=Path(), apps=[app])
    return getattr(generated, create)(catalog, {"bench": {"endpoint": url, **binding}}).bench.tools


async def holon(url, stack, **binding):
    tools = await holon_tools(url, "create_apps", **binding)
    return lambda tool: getattr(tools, tool)(id=7)


async def holon_no_reuse(url, stack):
    return await holon(url, stack, reuse=False)


async def holon_factory(url, stack):
    return await holon(url, stack, http_client=httpx2.AsyncClient)


async def holon_lean_factory(url, stack):
    context = httpx2.create_ssl_context()
    return await holon(url, stack, http_client=lambda: httpx2.AsyncClient(verify=context))


async def holon_sync(url, stack):
    tools = await holon_tools(url, "create_sync_apps")

    async def call(tool):
        return getattr(tools, tool)(id=7)

    return call


async def main(name, url):
    async with AsyncExitStack() as stack:
        call = await globals()[name](url, stack)
        while line := await asyncio.to_thread(sys.stdin.readline):
            tool, count = line.split()
            # Untimed, to reopen a socket that went idle while the others ran.
            await call("tiny")
            start = time.process_time()
            for _ in range(int(count)):
                output = await call(tool)
            spent = time.process_time() - start
            assert (output["rows"][7] if tool == "large" else output)["id"] == 7
            print(spent * 1000 / int(count), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
