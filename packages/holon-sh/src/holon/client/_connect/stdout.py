"""Picking the messages out of what a child prints.

The SDK logs a traceback for each line that it can't parse, and loses the line. Its one way in
before that is the name of the encoding, so this module is a codec: UTF-8, with a filter.
"""

import codecs
import json
import re
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from holon.client._connect.text import Lines, repaired

ENCODING = "holon_stdout"

child: ContextVar[tuple[str, Callable[[bytes], None]]] = ContextVar(
    "holon.child", default=("a server", lambda line: None)
)
"""The alias of the child that this task starts, and what to do with its lines of other output."""

_OPENS_A_MESSAGE = re.compile(rb'\s*\{\s*"(jsonrpc|id|result|error|method|params)"')


class _Decoder(codecs.IncrementalDecoder):
    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._app, self._on_noise = child.get()
        self._lines = Lines(b"\n")

    def decode(self, input: Any, final: bool = False) -> str:
        messages = []
        for line in self._lines.feed(bytes(input)).split(b"\n"):
            noise, message = _split(line.removeprefix(codecs.BOM_UTF8))
            if noise.strip():
                self._on_noise(noise)
            if message:
                messages.append(repaired(message, self._app).decode() + "\n")
        return "".join(messages)


def _split(line: bytes) -> tuple[bytes, bytes]:
    """The line's other output, and its message."""
    if b'"jsonrpc"' not in line:
        return line, b""
    if _OPENS_A_MESSAGE.match(line):
        return b"", line
    # Output with no newline runs into the next message. After it only a reply is believed, since a
    # server's log may quote our own requests.
    before, brace, rest = line.partition(b"{")
    with suppress(ValueError, RecursionError):
        fields = json.loads(brace + rest)
        if "jsonrpc" in fields and not ("method" in fields and before.strip()):
            return before, brace + rest
    return line, b""


def _find(name: str) -> codecs.CodecInfo | None:
    if name != ENCODING:
        return None
    utf_8 = codecs.lookup("utf-8")
    return codecs.CodecInfo(
        utf_8.encode,
        utf_8.decode,
        incrementalencoder=utf_8.incrementalencoder,
        incrementaldecoder=_Decoder,
        name=ENCODING,
    )


codecs.register(_find)
