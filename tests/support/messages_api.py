"""A scripted stand-in for the Messages API, on loopback.

It needs only the standard library, so that it also runs in other Python environments.
"""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def call(tool, /, **arguments):
    """A tool call in a script."""
    return {"type": "tool_use", "name": tool, "input": arguments}


@dataclass
class Transcript:
    """The requests that arrived. Turn `n` is the request that the script's step `n` answered."""

    turns: list = field(default_factory=list)
    sizes: list = field(default_factory=list)

    def results(self, step):
        """The `tool_result` blocks for the calls of a step, in the order of the calls."""
        blocks = [
            block
            for message in self.turns[step + 1]["messages"]
            if isinstance(message["content"], list)
            for block in message["content"]
            if block.get("tool_use_id", "").startswith(f"toolu_{step}_")
        ]
        return sorted(blocks, key=lambda block: int(block["tool_use_id"].split("_")[2]))

    def texts(self, step):
        """The text of each result of a step."""
        return [text_of(result) for result in self.results(step)]

    def first_turn_with(self, text):
        """The first turn whose request holds the text anywhere but in the script's own calls."""
        for number, turn in enumerate(self.turns):
            given = [message for message in turn["messages"] if message["role"] != "assistant"]
            if text in json.dumps({**turn, "messages": given}, ensure_ascii=False):
                return number
        return None


def text_of(result):
    content = result["content"]
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block["type"] == "text")


@contextlib.contextmanager
def scripted_api(*steps, aside="Noted."):
    """Play the steps, one a request; yields the base URL and the transcript.

    A step is a text, a `call`, a list of calls, or a function from the transcript to one of
    these. Past the last step the answer is "Done.". A request that offers no tools and continues
    no thread is not part of the conversation (a host asking for a summary, say), and gets `aside`.
    """
    transcript = Transcript()

    def answer(request, size):
        if not request.get("tools") and "thread" not in request:
            return [{"type": "text", "text": aside}]
        number = len(transcript.turns)
        transcript.turns.append(request)
        transcript.sizes.append(size)
        step = steps[number] if number < len(steps) else "Done."
        step = step(transcript) if callable(step) else step
        if isinstance(step, str):
            return [{"type": "text", "text": step}]
        calls = step if isinstance(step, list) else [step]
        return [{**one, "id": f"toolu_{number}_{index}"} for index, one in enumerate(calls)]

    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer = answer
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", transcript
        finally:
            server.shutdown()
            thread.join()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        if path == "/v1/messages/count_tokens":
            return self._send("application/json", json.dumps({"input_tokens": len(body) // 4}))
        if path != "/v1/messages":
            return self.send_error(404)
        request = json.loads(body)
        content = self.server.answer(request, len(body))
        message = {
            "id": f"msg_{id(request)}_{len(body)}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": content,
            "stop_reason": "tool_use" if content[0]["type"] == "tool_use" else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        if not request.get("stream"):
            return self._send("application/json", json.dumps(message))
        events = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _events(message))
        return self._send("text/event-stream", "".join(events))

    def _send(self, content_type, text):
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format, *args):
        pass


def _events(message):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 1}}
    yield {"type": "message_stop"}
