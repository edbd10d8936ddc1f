"""A server written byte by byte, on every transport, for what no SDK would send.

As a script it serves stdio, and takes the names of its quirks. It imports little, to start at once.
"""

import asyncio
import json
import os
import sys
import time

NO_ID = b'{"jsonrpc": "2.0", "id": null, "error": {"code": %d, "message": "out of cheese"}}'


class Script:
    """Answers messages with lines of JSON. `on[method]` gives a result, or `None` for silence."""

    def __init__(self, generation="2025", capabilities=None):
        self.seen = []
        self.on = {"tools/call": self._call, "ping": lambda params: {}}
        offers = {"capabilities": {"tools": {}, **(capabilities or {})}}
        if generation == "2025":
            hello = {"protocolVersion": "2025-11-25", "serverInfo": {"name": "s", "version": "1"}}
            self.on["initialize"] = lambda params: hello | offers
        else:
            hello = {"supportedVersions": ["2026-07-28"], "ttlMs": 0, "cacheScope": "public"}
            self.on["server/discover"] = lambda params: hello | offers
        self.before_reply = []
        """Notifications, as (method, params), that go out with the next reply."""

    def params_of(self, method):
        return [message.get("params") for message in self.seen if message.get("method") == method]

    def answer(self, message):
        self.seen.append(message)
        if "id" not in message or "method" not in message:
            return []
        if message.get("params", {}).get("name") == "anonymous":
            return [NO_ID % -32603]
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        result = self.on.get(message["method"], lambda params: unknown)(message.get("params", {}))
        if result is None:
            return None
        if isinstance(result, dict):
            result = json.dumps(result if set(result) == {"error"} else {"result": result}).encode()
        notices, self.before_reply = self.before_reply, []
        lines = [json.dumps({"jsonrpc": "2.0", "method": m, "params": p}) for m, p in notices]
        head = f'{{"jsonrpc": "2.0", "id": {json.dumps(message["id"])}, '.encode()
        return [*map(str.encode, lines), head + result[1:]]

    def _call(self, params):
        if params["name"] == "say":
            text = bytes.fromhex(params["arguments"]["hex"])
            return b'{"result": {"content": [{"type": "text", "text": "%s"}]}}' % text
        if mark := params.get("arguments", {}).get("mark"):
            os.mkdir(mark)  # Shows that the call has arrived.
        if params["name"] == "block":
            time.sleep(1000)
        if params["name"] == "ignore":
            return None
        about = {"pid": os.getpid()}
        if params["name"] == "about":
            about |= {"cwd": os.getcwd(), "flavour": os.environ.get("FLAVOUR")}
        return {"content": [], "structuredContent": about}


class Site:
    """The current `script` over HTTP: /json/*, /stream/* and, as HTTP+SSE, /sse/*."""

    def __init__(self):
        self.script = Script()
        self.statuses = {}
        """By method, the HTTP statuses that its next requests get."""
        self.streams = {}

    async def __call__(self, scope, receive, send):
        from starlette.requests import Request
        from starlette.responses import Response, StreamingResponse

        if scope["type"] != "http":
            return
        request, kind = Request(scope, receive), scope["path"].split("/")[1]
        message = await request.json() if request.method == "POST" else {"method": request.method}
        if self.statuses.get(message.get("method")):
            response = Response("no such session", self.statuses[message["method"]].pop(0))
        elif (request.method == "POST") == (kind == "sse"):
            response = Response(status_code=405)
        elif kind == "sse":
            response = StreamingResponse(self._listen(), media_type="text/event-stream")
        elif (lines := self.script.answer(message)) is None and kind != "post":
            await receive()
            return
        elif kind == "post" or not lines:
            for line in lines or ():
                self.streams[scope["path"]].put_nowait(line)
            response = Response(status_code=202)
        elif kind == "json":
            response = Response(lines[-1], media_type="application/json")
        else:
            events = b"".join(b"data: %s\r\n\r\n" % line for line in lines)
            response = StreamingResponse(_in_pieces(events), media_type="text/event-stream")
        await response(scope, receive, send)

    async def until(self, has_happened):
        async with asyncio.timeout(60):
            while not has_happened():
                await asyncio.sleep(0.01)

    async def _listen(self):
        path = f"/post/{len(self.streams)}"
        lines = self.streams[path] = asyncio.Queue()
        yield f"event: endpoint\ndata: {path}\n\n"
        while (line := await lines.get()) is not None:
            yield b"data: %s\n\n" % line


async def _in_pieces(events):
    size = max(5, len(events) // 50)
    for start in range(0, len(events), size):
        yield events[start : start + size]


def main(quirks):
    script, out = Script("2026" if "2026" in quirks else "2025"), sys.stdout.buffer
    if "silent" in quirks:
        script.on["server/discover"] = lambda params: None
    contents = [{"uri": "board://note", "text": str(os.getpid())}]
    script.on["tools/list"] = lambda params: {"tools": [{"name": "pid"}]}
    script.on["resources/subscribe"] = lambda params: {}
    script.on["resources/read"] = lambda params: {"contents": contents}
    for line in sys.stdin:
        if "answers notices" in quirks and "id" not in json.loads(line):
            out.write(NO_ID % int(quirks[-1]) + b"\n")
        if "noisy" in quirks:
            out.write(b"\xef\xbb\xbf** Welcome \xff **\r\n\n" * 32)
            out.write(b'{"level": 30, "got": %s}\ngot %s' % (line.strip().encode(), line.encode()))
        for reply in script.answer(json.loads(line)) or ():
            out.write((b"working..." if "noisy" in quirks else b"") + reply + b"\n")
        out.flush()


if __name__ == "__main__":
    main(sys.argv[1:])
