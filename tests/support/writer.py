"""A server that asks for roots and for sampling. As a script, it serves HTTP+SSE on a port."""

import sys
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver import Resolve
from mcp.server.mcpserver.resolve import ListRoots, Sample
from mcp.types import CreateMessageResult, ListRootsResult, SamplingMessage, TextContent


def ask_the_model(topic: str):
    return Sample([SamplingMessage(role="user", content=TextContent(text=topic))], max_tokens=9)


def make_server():
    server = MCPServer("writer", log_level=None)

    @server.tool()
    def write(topic: str, answer: Annotated[CreateMessageResult, Resolve(ask_the_model)]) -> str:
        return answer.content.text

    @server.tool()
    def folders(listed: Annotated[ListRootsResult, Resolve(lambda: ListRoots())]) -> list[str]:
        return [str(root.uri) for root in listed.roots]

    return server


if __name__ == "__main__":
    make_server().run("sse", port=int(sys.argv[1]))
