"""The SDK's stdio transport, with the child's stderr logged and its last words kept."""

import logging
import os
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import anyio
from mcp.client.stdio import StdioServerParameters, stdio_client

from holon.client._binding.target import Command, Target

logger = logging.getLogger("holon.client.stderr")

_LINES_KEPT = 8
_LINE_BYTES = 2000


class StdioLink:
    """One child process."""

    def __init__(self, target: Target, command: Command) -> None:
        self._target = target
        self._command = command
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self.stderr_closed = threading.Event()
        """Set from a thread, so it tells of a death that the event loop has yet to see."""

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        command = self._command
        parameters = StdioServerParameters(
            command=command.program, args=list(command.args), env=dict(command.env), cwd=command.cwd
        )
        reading, writing = os.pipe()
        self._lines, self.stderr_closed = deque(maxlen=_LINES_KEPT), threading.Event()
        threading.Thread(
            target=self._read_stderr,
            args=(reading, self._lines, self.stderr_closed),
            name="holon-stderr",
            daemon=True,
        ).start()
        async with AsyncExitStack() as stack:
            with open(writing, "w", encoding="utf-8") as errlog:
                streams = await stack.enter_async_context(stdio_client(parameters, errlog))
            yield streams

    async def last_words(self) -> str:
        """The end of what a child that has just died wrote to stderr, as one line."""
        with anyio.move_on_after(0.5):
            while not self.stderr_closed.is_set():
                await anyio.sleep(0.005)
        return " | ".join(self._lines.copy())

    def _read_stderr(self, descriptor: int, lines: deque[str], closed: threading.Event) -> None:
        def keep(line: bytes) -> None:
            if text := line[:_LINE_BYTES].decode("utf-8", "replace").strip():
                lines.append(text)
                logger.info("%s: %s", self._target.app, self._target.redact(text))

        rest = b""
        try:
            while chunk := os.read(descriptor, 65536):
                *whole, rest = (rest[:_LINE_BYTES] + chunk).split(b"\n")
                for line in whole:
                    keep(line)
            keep(rest)
        finally:
            os.close(descriptor)
            closed.set()
