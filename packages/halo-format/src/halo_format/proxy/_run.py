"""The proxy as a process: its standard input and output, signals and exit status."""

import asyncio
import contextlib
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

import anyio

from halo_format import HaloError
from halo_format.hosts import Gate
from halo_format.proxy._command import start
from halo_format.proxy._lines import split_lines
from halo_format.proxy._relay import Relay

_SECONDS_FOR_LAST_ANSWERS = 10


class Server(Protocol):
    async def send(self, line: bytes) -> None: ...

    def lines(self) -> AsyncIterator[bytes]:
        """What the server sends, until it ends."""

    async def finish(self) -> None:
        """Nothing more will be sent."""

    async def status(self) -> int:
        """The exit status to report, once the lines have ended."""


def run(
    target: str | list[str], headers: Mapping[str, str], gate: Gate, exclude: Sequence[str]
) -> int:
    """Relay between our standard streams and a URL or command until either ends; the exit status.

    Raises:
        HaloError: The command cannot be started, or the SDK that a URL needs is missing.
    """
    if isinstance(target, list):
        return anyio.run(_relay, start(target), gate, exclude)
    # Importing the SDK takes longer than all the rest of the start, and a command needs none of it.
    try:
        from halo_format.proxy._endpoint import connect
    except ImportError as error:
        cure = "install halo-format[mcp]"
        if sys.version_info < (3, 11):
            cure = f"that needs Python 3.11, and this is 3.10. On a later Python, {cure}"
        raise HaloError(f"a URL needs mcp 2.4 or later: {cure}") from error
    return anyio.run(_relay, connect(target, headers), gate, exclude)


async def _relay(
    connection: AbstractAsyncContextManager[Server], gate: Gate, exclude: Sequence[str]
) -> int:
    status = 0

    def to_host(line: bytes) -> None:
        unsent = memoryview(line + b"\n")
        try:
            while unsent:
                unsent = unsent[os.write(sys.stdout.fileno(), unsent) :]
        except OSError:
            pumps.cancel_scope.cancel()

    async def pump_host() -> None:
        async for line in split_lines(_standard_input()):
            await relay.from_host(line)
        await server.finish()
        await anyio.sleep(_SECONDS_FOR_LAST_ANSWERS)
        pumps.cancel_scope.cancel()

    # `answers` outlasts `pumps`, so a result that is being encoded is still delivered.
    async with (
        connection as server,
        anyio.create_task_group() as answers,
        anyio.create_task_group() as pumps,
    ):
        # Windows has no such handlers, and ends a process without asking it.
        with contextlib.suppress(NotImplementedError):
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, pumps.cancel_scope.cancel)
        relay = Relay(gate, exclude, to_host=to_host, to_server=server.send, tasks=answers)
        pumps.start_soon(pump_host)
        async for line in server.lines():
            relay.from_server(line)
        status = await server.status()
        pumps.cancel_scope.cancel()
    return status


async def _standard_input() -> AsyncIterator[bytes]:
    """Read by a daemon thread: that works for any kind of file, and never holds up the exit."""
    loop = asyncio.get_running_loop()
    chunks: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        # RuntimeError: the loop has closed.
        with contextlib.suppress(RuntimeError):
            with contextlib.suppress(OSError):
                while chunk := os.read(sys.stdin.fileno(), 1 << 16):
                    loop.call_soon_threadsafe(chunks.put_nowait, chunk)
            loop.call_soon_threadsafe(chunks.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    while chunk := await chunks.get():
        yield chunk
