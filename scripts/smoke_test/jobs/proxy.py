"""halo-format's extras: a config is wrapped, its servers work, and redis-py is there."""

import asyncio
import json
import os
import subprocess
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


HALO = Path(sys.executable).with_name("halo")
ENVIRONMENT = {"HOME": os.getcwd(), "PATH": os.pathsep.join([str(HALO.parent), os.defpath])}


def halo(*arguments):
    return subprocess.check_output([HALO, *arguments], env=ENVIRONMENT, encoding="utf-8")


async def call(server, tool, **arguments):
    entry = json.loads(config.read_bytes())["mcpServers"][server]
    async with Client(StdioServerParameters(**entry, env=ENVIRONMENT)) as client:
        return (await client.call_tool(tool, arguments)).content[0].text


config = Path(".mcp.json")
before = json.dumps({"mcpServers": {"a": {"command": sys.executable, "args": ["-c", SERVER]}}})
config.write_text(before, encoding="utf-8")
halo("wrap", config)
shown = asyncio.run(call("a", "numbers"))
assert shown.startswith("[halo] map")
id = shown.split('"')[1]
assert "5000" in asyncio.run(
    call("halo", "halo_fetch", refs=[f"SELECT count(*) FROM {id}.numbers"])
)
assert "numbers" in halo("stats", "--json")
halo("unwrap", config)
assert config.read_text(encoding="utf-8") == before
