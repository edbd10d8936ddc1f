"""halo-format's extras: the proxy stands in front of a server, and redis-py is there."""

import asyncio
import sys
from pathlib import Path

import redis  # noqa: F401
from mcp import Client, StdioServerParameters

SERVER = """
from mcp.server import MCPServer
server = MCPServer("numbers")
server.tool(name="numbers")(lambda: {"numbers": list(range(5000))})
server.run()
"""


async def ask():
    halo = str(Path(sys.executable).with_name("halo"))
    arguments = ["proxy", "--store", "memory://", "--", sys.executable, "-c", SERVER]
    async with Client(StdioServerParameters(command=halo, args=arguments)) as client:
        assert '[halo] map "m1"' in (await client.call_tool("numbers")).content[0].text
        return await client.call_tool("halo_fetch", {"refs": ["length(m1.numbers)"]})


assert "5000" in asyncio.run(ask()).content[0].text
