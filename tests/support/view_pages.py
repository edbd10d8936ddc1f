"""Small views that speak the MCP Apps protocol by hand, and so need no build."""

import contextlib

from mcp.server import MCPServer
from mcp.server.apps import APP_MIME_TYPE
from mcp.server.mcpserver.resources import TextResource
from mcp.types import ToolAnnotations
from starlette.responses import PlainTextResponse, RedirectResponse

from support.servers import serve

_BRIDGE = """
const replies = new Map();
const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
window.ask = (method, params) => new Promise((resolve) => {
  replies.set(replies.size, resolve);
  send({ id: replies.size - 1, method, params });
});
addEventListener("message", ({ data }) => {
  if (!data.method) replies.get(data.id)(data);
  if (data.method === "ui/resource-teardown") send({ id: data.id, result: {} });
  if (data.method?.endsWith("/tool-result")) onResult(data.params);
  if (data.method?.endsWith("/host-context-changed")) Object.assign(context, data.params);
});
const appInfo = { name: "Test", version: "1" };
const greeting = { appInfo, appCapabilities: {}, protocolVersion: "2026-01-26" };
ask("ui/initialize", greeting).then((reply) => {
  if (reply.error) return;
  window.context = reply.result.hostContext;
  send({ method: "ui/notifications/initialized" });
});
"""


def page(on_result="", body="", capabilities="{}"):
    """A view that greets its host, and runs `on_result` with the tool's `result`."""
    bridge = _BRIDGE.replace("appCapabilities: {}", f"appCapabilities: {capabilities}")
    script = f"{bridge}async function onResult(result) {{ {on_result} }}"
    return f"<!doctype html><body>{body}<script>{script}</script></body>"


def server_of(views):
    """A server with a view and a read-only tool of each name. A view is HTML, or that and `ui`."""
    server = MCPServer("views", log_level=None)
    for name, view in views.items():
        html, ui = (view, {}) if isinstance(view, str) else view
        uri = f"ui://{name}"
        server.add_resource(
            TextResource(uri=uri, name=name, mime_type=APP_MIME_TYPE, text=html, meta={"ui": ui})
        )
        link, hints = {"ui": {"resourceUri": uri}}, ToolAnnotations(read_only_hint=True)
        server.add_tool(lambda: "shown", name=name, meta=link, annotations=hints)
    return server


@contextlib.contextmanager
def origin():
    """A loopback origin, and the paths that it was asked for. `/to?URL` redirects."""
    paths = []

    async def app(scope, receive, send):
        if scope["type"] == "http":
            paths.append(scope["path"])
            headers = {"Access-Control-Allow-Origin": "*"}
            response = PlainTextResponse("hello", headers=headers)
            if scope["path"] == "/to":
                response = RedirectResponse(scope["query_string"].decode(), headers=headers)
            await response(scope, receive, send)

    with serve(app) as url:
        yield url, paths
