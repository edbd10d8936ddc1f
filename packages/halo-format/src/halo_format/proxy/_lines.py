"""MCP's stdio framing: one JSON-RPC message a line.

The proxy moves lines and not the SDK's message models, so what it leaves alone arrives byte for
byte, even what those models refuse: half a surrogate pair, say, where a server has cut a string.
"""

import json
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

Message = dict[str, Any]


async def split_lines(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    pending: list[bytes] = []
    async for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line = b"".join([*pending, end])
            pending.clear()
            if line.strip():
                yield line
        pending.append(rest)
    if (line := b"".join(pending)).strip():
        yield line


def parse(line: bytes) -> Message:
    """The message, or an empty one for a line that the proxy has no business with."""
    try:
        message = json.loads(line.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def render(message: Message) -> bytes:
    text = json.dumps(message, ensure_ascii=False, separators=(",", ":"))
    # Only a lone surrogate fails to encode, and its backslash form is also its JSON form.
    return text.encode("utf-8", "backslashreplace")


def member(parent: Message, key: str) -> Message:
    """The object under a key, or an empty one: neither peer is trusted to be well formed."""
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def modern_version(params: Message) -> str | None:
    """The protocol version that a request names itself, as all do from 2026 on."""
    version = member(params, "_meta").get("io.modelcontextprotocol/protocolVersion")
    return version if isinstance(version, str) else None
