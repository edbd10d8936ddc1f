"""The time that `halo proxy` adds to a call, as the official MCP client sees it.

Direct and proxied calls alternate, and the figures are medians. A large result's time includes
parsing it and storing it, in the default SQLite store unless the row says otherwise. With
`--session` it also includes the wait for the disk, which otherwise follows the answer.
"""

import asyncio
import contextlib
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from support.halo_proxy import HALO, connected
from support.halo_results import map_id, rows
from support.programs import clean_environment
from support.servers import free_port, listening

ROUNDS = {100: 200, 10_000: 100, 1_000_000: 30, 10_000_000: 5}
SERVER = [sys.executable, __file__, "--serve"]


def serve(port=None):
    server = MCPServer("bench", log_level="ERROR")
    texts = {size: json.dumps(rows(size)["rows"]) for size in ROUNDS}

    # Every result differs throughout, so that the store never has its nodes already.
    @server.tool(structured_output=False)
    def get(size: int, salt: int) -> str:
        return texts[size].replace("filler ", f"{salt:06} ")

    server.run("streamable-http", port=int(port)) if port else server.run()


async def timed(client, tool, arguments):
    start = time.perf_counter()
    result = await client.call_tool(tool, arguments)
    return (time.perf_counter() - start) * 1000, result.content[0].text


async def compare(name, direct, proxied):
    for size, rounds in ROUNDS.items():
        samples = []
        for salt in range(rounds + 1):
            arguments = {"size": size, "salt": salt}
            plain, _ = await timed(direct, "get", arguments)
            through, text = await timed(proxied, "get", arguments)
            fetch = 0.0
            if size > 2048:
                fetch, reply = await timed(proxied, "halo_fetch", {"refs": [f"{map_id(text)}[7]"]})
                assert '"id":7' in reply
            samples.append((plain, through, fetch))
        plain, through, fetch = map(statistics.median, zip(*samples[1:], strict=True))
        added = through - plain
        times = f"{plain:.2f} | {through:.2f} | {added:+.2f} | {added / plain:.2f}x"
        print(f"| {name} | {size:,} | {times} | {f'{fetch:.2f}' if fetch else 'no map'} |")


async def main():
    times = "Direct, ms | Proxied, ms | Added, ms | Added / direct"
    print(f"| Server | Result bytes | {times} | Fetch a row, ms |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    async with contextlib.AsyncExitStack() as stack:
        environment = clean_environment(stack.enter_context(tempfile.TemporaryDirectory()))
        modern = {"mode": "2026-07-28"}

        async def connect(*command):
            return await stack.enter_async_context(connected(command, environment, **modern))

        direct = await connect(*SERVER)
        await compare("stdio", direct, await connect(*HALO, "proxy", "--", *SERVER))
        named = await connect(*HALO, "proxy", "--session", "kept", "--", *SERVER)
        await compare("stdio, `--session`", direct, named)
        in_memory = await connect(*HALO, "proxy", "--store", "memory:", "--", *SERVER)
        await compare("stdio, `--store memory:`", direct, in_memory)

        port = free_port()
        url = f"http://127.0.0.1:{port}/mcp"
        stack.enter_context(listening([*SERVER, port], port))
        transport = streamable_http_client(url, max_sse_event_size=None)
        direct = await stack.enter_async_context(Client(transport, **modern))
        await compare("HTTP", direct, await connect(*HALO, "proxy", url))


if __name__ == "__main__":
    serve(*sys.argv[2:]) if sys.argv[1:2] == ["--serve"] else asyncio.run(main())
