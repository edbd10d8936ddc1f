"""Serving an ASGI app on loopback, from the running event loop."""

import asyncio
import contextlib
import os
import socket
from collections.abc import AsyncIterator, Iterator

import uvicorn
from starlette.types import ASGIApp

from holon.view._errors import HostError


def listen(port: int = 0) -> socket.socket:
    """A socket on 127.0.0.1. Port 0 is any free one."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise HostError(f"cannot listen on port {port}: {reason}") from error


def origin_of(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


@contextlib.asynccontextmanager
async def serving(app: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=1
    )
    server = _Server(config)
    # The socket is already listening, so an early request waits in its backlog.
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        while not server.started and not task.done():
            await asyncio.sleep(0.01)
        server.should_exit = True
        await task


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave Ctrl-C to the program, which has several servers and a child to end."""
        yield
