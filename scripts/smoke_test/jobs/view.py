"""holon-view: a client reads a page, with its script inlined and its policy attached."""

import asyncio
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

from mcp import Client
from mcp.server import MCPServer

from holon.view import app_view

Path("index.html").write_text('<script type="module" src="./app.js"></script>', encoding="utf-8")
Path("app.js").write_text("console.log('inlined')", encoding="utf-8")
server, origin = MCPServer("shop"), "https://shop.example.com"
server.add_resource(app_view("ui://shop/a.html", "Shop", "index.html", connect_domains=[origin]))


async def read():
    async with Client(server) as client:
        return (await client.read_resource("ui://shop/a.html")).contents[0]


page = asyncio.run(read())
assert "console.log('inlined')" in page.text
assert page.meta["ui"]["csp"]["connectDomains"] == [origin]

assert (files("holon.view._host") / "static/preview.html").is_file()
command = [Path(sys.executable).with_name("holon-view"), "preview", "stdio:no-such-program"]
done = subprocess.run(command, capture_output=True, encoding="utf-8")
assert done.returncode == 2 and "cannot start" in done.stderr, done
