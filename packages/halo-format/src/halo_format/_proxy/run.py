"""The proxy as a process: what starts it, what ends it, and its exit status."""

import asyncio
import contextlib
import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Protocol

import anyio

from halo_format._proxy.host import Host
from halo_format._proxy.lines import Message
from halo_format._proxy.relay import Policy, Relay

_SECONDS_FOR_LAST_ANSWERS = 10
_SECONDS_TO_STOP = 5


class Server(Protocol):
    async def send(self, message: Message) -> None: ...

    def messages(self) -> AsyncIterator[Message]:
        """What the server sends, until it ends."""

    async def finish(self) -> None:
        """Nothing more will be sent."""

    async def status(self) -> int:
        """The exit status to report, once the messages have ended."""


Connection = AbstractAsyncContextManager[Server]


def run(connection: Connection, policy: Policy) -> int:
    """Relay between our standard streams and a server until either ends; the exit status.

    Raises:
        HaloError: The server cannot be started.
    """
    return anyio.run(_relay, connection, policy)


async def _relay(connection: Connection, policy: Policy) -> int:
    status = 0
    running = anyio.CancelScope()
    host = Host(on_gone=running.cancel)
    _stop_on_signals(running)

    async def pump_host() -> None:
        async for message in host.messages():
            await relay.from_host(message)
        await relay.all_sent()
        await server.finish()

    async def stop_after_host() -> None:
        await host.has_finished.wait()
        await anyio.sleep(_SECONDS_FOR_LAST_ANSWERS)
        running.cancel()

    async with connection as server:
        with running:
            async with anyio.create_task_group() as background:
                background.start_soon(stop_after_host)
                # `answers` outlasts `pump`, so a result that is being encoded is still delivered.
                async with anyio.create_task_group() as answers, anyio.create_task_group() as pump:
                    relay = Relay(policy, to_host=host.send, to_server=server.send, tasks=answers)
                    pump.start_soon(pump_host)
                    async for message in server.messages():
                        await relay.from_server(message)
                    relay.server_ended()
                    status = await server.status()
                    pump.cancel_scope.cancel()
                background.cancel_scope.cancel()
    return status


def _stop_on_signals(running: anyio.CancelScope) -> None:
    def stop() -> None:
        running.cancel()
        # Clearing up may wait on a store or a server that hangs. The next proxy finishes the job.
        last_resort = threading.Timer(_SECONDS_TO_STOP, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()

    # Windows has no such handlers, and ends a process without asking it.
    with contextlib.suppress(NotImplementedError):
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop)
