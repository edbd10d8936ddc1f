"""The shop on loopback, behind a gateway that records requests and can be told to fail them."""

import asyncio
import contextlib
import json
import threading
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import JSONResponse

from support.servers import serve
from support.shop import make_shop


@dataclass
class Seen:
    method: str
    """The JSON-RPC method; or the HTTP one, for what is no POST."""
    headers: dict
    port: int
    body: dict


class Gateway:
    def __init__(self):
        self.url = None
        self.reset()
        self._changed = threading.Condition()
        self._app = make_shop(self.note).streamable_http_app()

    def reset(self, generation="2026"):
        self.generation = generation
        self.seen = []
        self.events = []
        self.faults = {}
        """By method, the ASGI responses that its next requests get."""
        self.extra_headers = []

    def methods(self):
        return [seen.method for seen in self.seen if seen.method != "GET"]

    def calls(self):
        return [seen for seen in self.seen if seen.method == "tools/call"]

    def note(self, event):
        with self._changed:
            self.events.append(event)
            self._changed.notify_all()

    def wait_for(self, event, times=1):
        with self._changed:
            assert self._changed.wait_for(lambda: self.events.count(event) >= times, 60), event

    async def until(self, event, times=1):
        await asyncio.to_thread(self.wait_for, event, times)

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        raw = await request.body()
        body = json.loads(raw or "{}")
        method = body.get("method", "answer") if request.method == "POST" else request.method
        # An earlier test's connections may still be closing.
        if self.url.endswith(scope["path"]):
            self.seen.append(Seen(method, dict(request.headers), request.client.port, body))
            self.note(method)
        unread = [{"type": "http.request", "body": raw}]

        async def replay():
            return unread.pop() if unread else await receive()

        async def send_with_extras(message):
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *self.extra_headers]
            await send(message)

        app = self._app
        if self.faults.get(method):
            app = self.faults[method].pop(0)
        elif self.generation == "2025" and "mcp-method" in request.headers:
            app = rpc_error(400, -32600, "Bad Request: Missing session ID")
        # Each test has a path of its own, as generations are remembered by URL.
        path = "/mcp" if scope["path"].startswith("/mcp") else scope["path"]
        await app({**scope, "path": path}, replay, send_with_extras)


def rpc_error(status, code, message):
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}
    return JSONResponse(error, status)


def rpc_result(result):
    async def respond(scope, receive, send):
        asked = await Request(scope, receive).json()
        reply = JSONResponse({"jsonrpc": "2.0", "id": asked["id"], "result": result})
        await reply(scope, receive, send)

    return respond


async def broken_stream(scope, receive, send):
    """Starts an event stream, and ends it with no result."""
    headers = [(b"content-type", b"text/event-stream")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": b": working\n\n"})


def silence(gateway, *, after_headers=False):
    """Never answers, and notes when the client hangs up."""

    async def respond(scope, receive, send):
        if after_headers:
            headers = [(b"content-type", b"text/event-stream")]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
        while (await receive())["type"] != "http.disconnect":
            pass
        gateway.note("hung up")

    return respond


@contextlib.contextmanager
def running_gateway():
    gateway = Gateway()
    with serve(gateway) as gateway.origin:
        yield gateway
