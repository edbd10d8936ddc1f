"""The SDK's stdio transport, with the child's stderr logged and its last words kept."""

import logging
import os
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import anyio
from mcp import StdioServerParameters, stdio_client

from holon.client._binding.target import Command, Target
from holon.client._connect import stdout
from holon.client._connect.inbound import relay

logger = logging.getLogger("holon.client.stderr")

_LINES_KEPT = 8
_LINE_BYTES = 2000


class StdioLink:
    """One child process."""

    def __init__(self, target: Target, command: Command, on_end: Callable[[], None]) -> None:
        self._target = target
        self._command = command
        self._on_end = on_end
        self._was_noisy = False
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self.stderr_closed = threading.Event()
        """Set from a thread, so it tells of a death that the event loop has yet to see."""

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        command = self._command
        parameters = StdioServerParameters(
            command=command.program,
            args=list(command.args),
            env=dict(command.env),
            cwd=command.cwd,
            encoding=stdout.ENCODING,
        )
        reading, writing = os.pipe()
        threading.Thread(
            target=self._read_stderr, args=(reading,), name="holon-stderr", daemon=True
        ).start()
        stdout.child.set((self._target.app, self._on_noise))
        async with AsyncExitStack() as stack:
            with open(writing, "w", encoding="utf-8") as errlog:
                read, write = await stack.enter_async_context(stdio_client(parameters, errlog))
            relayed, _ = await stack.enter_async_context(relay(read, self._on_end))
            yield relayed, write

    async def last_words(self) -> str:
        """The end of what a child that has just died wrote, besides its messages, as one line."""
        with anyio.move_on_after(0.5):
            while not self.stderr_closed.is_set():
                await anyio.sleep(0.005)
        return " | ".join(self._lines.copy())

    def _on_noise(self, line: bytes) -> None:
        text = self._keep(line)
        level = logging.DEBUG if self._was_noisy else logging.WARNING
        self._was_noisy = True
        words = "%s: its stdout is for MCP messages, so output like this is skipped: %.200s"
        logging.getLogger("holon.client").log(level, words, self._target.app, text)

    def _read_stderr(self, descriptor: int) -> None:
        def log(line: bytes) -> None:
            if text := self._keep(line):
                logger.info("%s: %s", self._target.app, text)

        rest = b""
        try:
            while chunk := os.read(descriptor, 65536):
                *whole, rest = (rest[:_LINE_BYTES] + chunk).split(b"\n")
                for line in whole:
                    log(line)
            log(rest)
        finally:
            os.close(descriptor)
            self.stderr_closed.set()

    def _keep(self, line: bytes) -> str:
        if text := self._target.redact(line[:_LINE_BYTES].decode("utf-8", "replace").strip()):
            self._lines.append(text)
        return text
