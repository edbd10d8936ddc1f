"""The server that every client calls: `server.py PORT`."""

import sys

from mcp.server import MCPServer
from pydantic import BaseModel

server = MCPServer("bench", log_level="ERROR")


class Row(BaseModel):
    id: int
    name: str
    total: float
    paid: bool
    tags: list[str]


class Rows(BaseModel):
    rows: list[Row]


# 1 MB as compact JSON.
ROWS = Rows(
    rows=[
        Row(id=n, name=f"customer {n:05}", total=n * 1.25, paid=n % 2 == 0, tags=["new", "web"])
        for n in range(11_850)
    ]
)


@server.tool()
async def tiny(id: int) -> Row:
    return ROWS.rows[id]


@server.tool()
async def large(id: int) -> Rows:
    return ROWS


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1]))
