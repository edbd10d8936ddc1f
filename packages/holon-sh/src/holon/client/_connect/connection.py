"""An open `mcp.Client` that many tasks can use.

The SDK's client must be entered and left by one task, so each connection has a task that owns it.
"""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from functools import partial
from typing import Any

import anyio
import httpx2
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import CONNECTION_CLOSED
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from holon.client._binding.caller import hide_token
from holon.client._binding.target import AnyServer, Command, Endpoint, InProcess, Target
from holon.client._connect.connector import Connector
from holon.client._connect.failures import Failure, innermost
from holon.client._connect.http import Exchange, HttpLink, current_exchange
from holon.client._connect.inbound import watched
from holon.client._connect.questions import Questions, current_call
from holon.client._connect.stdio import StdioLink

MAX_CALLS_IN_FLIGHT = 200
_MAX_REMEMBERED = 1024

_modes: dict[Hashable, str] = {}


def known_mode(server: AnyServer) -> str:
    """The SDK mode that skips the probe, if this server's generation has been found before."""
    return _modes.get(_address(server), "auto")


def forget_mode(server: AnyServer) -> None:
    _modes.pop(_address(server), None)


def _address(server: AnyServer) -> Hashable:
    if isinstance(server, Endpoint):
        # Without a whole URL, only the factory knows which server this is.
        return server.url if "://" in server.url else (server.url, id(server.http_client))
    return (server.program, server.args, server.cwd) if isinstance(server, Command) else None


class Connection:
    def __init__(
        self, target: Target, mode: str, http_client: httpx2.AsyncClient | None = None
    ) -> None:
        self.server = target.server
        self.is_modern = False
        self.is_closing = False
        self.questions = Questions(unlabelled=isinstance(self.server, Command))
        self.slots = asyncio.Semaphore(MAX_CALLS_IN_FLIGHT)
        self.relisted: set[str] = set()
        """The tools whose `x-mcp-header` arguments the SDK knows better than the contract."""
        self.connector = Connector(
            target,
            http_client=http_client,
            on_question=self.questions.on_question,
            wrap=partial(watched, on_end=self._server_ended),
        )
        self.link = self.connector.link
        self.opening = Exchange()
        self.client: Client | None = None
        self.failure: BaseException | None = None
        self._settled = asyncio.Event()
        self._stop = asyncio.Event()
        self._scope = anyio.CancelScope()
        self._suspected = False
        work, name = self._own(mode), f"holon: {target.app}"
        is_local = isinstance(self.server, InProcess)
        self.owner = asyncio.Task(work, name=name) if is_local else _Owner(work, self.close, name)

    @property
    def is_stateless(self) -> bool:
        """Whether it holds nothing of one caller's that the next could see."""
        return self.is_modern and not isinstance(self.server, Command)

    async def settled(self) -> None:
        """Wait until there is a `client` or a `failure`, and `is_closing` is up to date."""
        await self._settled.wait()
        link = self.link
        if isinstance(link, StdioLink) and link.stderr_closed.is_set() and not self._suspected:
            # A child may also close its stderr and live on, so this is looked into only once.
            self._suspected = True
            with anyio.move_on_after(0.25):
                await self._stop.wait()

    async def why_closed(self, target: Target, label: str) -> Failure:
        raw = self.failure or ConnectionClosedError(CONNECTION_CLOSED, "closed")
        return await self.connector.explain(raw, target, label, self.opening, opening=True)

    def close(self) -> None:
        """Start closing; `owner` is done once it has."""
        self.is_closing = True
        self._stop.set()
        if self.client is None:
            self._scope.cancel()

    def _server_ended(self) -> None:
        if self.client is not None:
            self.close()

    async def _own(self, mode: str) -> None:
        # The task starts in the first caller's context, which `auth` may need for the handshake.
        current_exchange.set(self.opening)
        current_call.set(None)
        if isinstance(self.server, InProcess):
            hide_token()
        try:
            with self._scope:
                async with self.connector.connect(mode) as client:
                    self._opened(client)
                    await self._until_stopped()
        except Exception as error:
            self.failure = innermost(error)
        finally:
            self.is_closing = True
            self._stop.set()
            self._settled.set()

    async def _until_stopped(self) -> None:
        try:
            await self._stop.wait()
        except asyncio.CancelledError:
            # The loop is ending. Leaving normally lets an in-process server's lifespan finish.
            self.is_closing = True
            self.owner.uncancel()

    def _opened(self, client: Client) -> None:
        self.client = client
        self.is_modern = client.protocol_version in MODERN_PROTOCOL_VERSIONS
        link = self.link
        if len(_modes) >= _MAX_REMEMBERED:
            _modes.clear()
        if isinstance(link, HttpLink) and self.is_modern:
            link.refuse_cookies()
            _modes[_address(self.server)] = client.protocol_version
        elif self.is_modern:
            # The probe stays, as it tells a child that fails to start from a call that fails.
            forget_mode(self.server)
        elif not isinstance(link, HttpLink) or link.probe_failure in (None, 500):
            # Two probes in a row got a 500, which is how some old servers say "unknown method".
            _modes[_address(self.server)] = "legacy"
        self._settled.set()


class _Owner(asyncio.Task[None]):
    """A task that takes the cancellation at the end of `asyncio.run` as a request to close.

    A plain cancellation would cut short a close that is under way, and leave the child running.
    """

    def __init__(self, work: Coroutine[Any, Any, None], close: Callable[[], None], name: str):
        super().__init__(work, name=name)
        self._close = close

    def cancel(self, msg: Any | None = None) -> bool:
        # anyio's cancel scopes, which the SDK runs on, always give a message.
        if msg is not None or self.done():
            return super().cancel(msg)
        self._close()
        return True
