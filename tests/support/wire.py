"""An MCP server written at the level of JSON-RPC, for answers that the SDK would never give."""

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route


def wire_server(list_tools, *, name="wire", needs=None):
    """A 2025-protocol app at /mcp. `list_tools(cursor)` gives a page; `needs` are headers."""

    async def answer(request):
        if any(request.headers.get(header) != value for header, value in (needs or {}).items()):
            return Response(status_code=401)
        message = await request.json()
        if "id" not in message:
            return Response(status_code=202)
        reply = {"error": {"code": -32601, "message": "Method not found"}}
        if message["method"] == "initialize":
            identity = {"name": name, "version": "1"}
            result = {"protocolVersion": "2025-06-18", "serverInfo": identity}
            reply = {"result": result | {"capabilities": {"tools": {}, "prompts": {}}}}
        elif message["method"] == "tools/list":
            reply = {"result": await list_tools((message.get("params") or {}).get("cursor"))}
        return JSONResponse({"jsonrpc": "2.0", "id": message["id"], **reply})

    return Starlette(routes=[Route("/mcp", answer, methods=["POST"])])


def listing(*tools):
    async def list_tools(cursor):
        return {"tools": list(tools)}

    return list_tools
