"""Getting a call's requests to the server. Every reason to send one again is in this file."""

import asyncio
import inspect
import random
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any, Literal

import anyio
import httpx2
from mcp import MCPError
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import (
    CONNECTION_CLOSED,
    HEADER_MISMATCH,
    INVALID_REQUEST,
    UNSUPPORTED_PROTOCOL_VERSION,
)

from holon.client._binding.caller import current_caller, hide_token, note_outgoing
from holon.client._binding.target import Endpoint, InProcess, Target
from holon.client._call.request import Request, Round, headers_wanted, send
from holon.client._connect.connection import Connection, forget_mode
from holon.client._connect.failures import is_passing
from holon.client._connect.http import Exchange, HttpLink, current_exchange
from holon.client._connect.pool import Pool
from holon.client._connect.questions import Asked, current_call
from holon.client._errors import BindingError, RateLimited, ServerError

BACKOFF_SECONDS = (0.1, 0.3, 0.9)
_LONGEST_RETRY_AFTER = 30.0
_CANCEL_SECONDS = 0.4

_Cause = Literal["session", "headers", "generation"]


class _Failed(Exception):
    def __init__(self, error: MCPError, raw: BaseException, exchange: Exchange, opening: bool):
        self.error = error
        self.raw = raw
        self.exchange = exchange
        self.opening = opening


class Delivery:
    """One call's hold on a connection. It runs in a task of its own, whose context it changes."""

    def __init__(
        self, pool: Pool, target: Target, request: Request, call: Asked, left: Callable[[], float]
    ) -> None:
        self._pool = pool
        self._target = target
        self._request = request
        self._call = call
        self._time_left = left
        self._caller = current_caller()
        self._parent = current_call.get()
        self._connection: Connection | None = None
        self._closing: list[asyncio.Task[None]] = []
        self._http_client: httpx2.AsyncClient | None = None
        self.was_sent = False

    async def deliver(self, round: Round, progress: ProgressFnT | None) -> Any:
        """Send one round, again if that is safe and may help.

        Raises:
            MCPError: It failed for good.
        """
        note_outgoing()
        pauses = iter(BACKOFF_SECONDS)
        mended: set[_Cause] = set()
        while True:
            try:
                return await self._attempt(round, progress)
            except _Failed as caught:
                failed = caught
            if await self._mend(failed, mended):
                continue
            pause = self._pause_before_retry(failed, next(pauses, None))
            if pause is None or pause >= self._time_left():
                raise failed.error
            await asyncio.sleep(pause)

    async def finish(self, patience: float) -> None:
        """Give the connection back, and wait a while for what was only this call's to close."""
        self._let_go()
        if self._http_client is not None:
            # It closes after its connections, even if this call doesn't wait that long.
            closing = asyncio.create_task(_close_after(self._closing, self._http_client))
            self._pool.hold(closing)
            await asyncio.wait([closing], timeout=patience)
        elif self._closing:
            await asyncio.wait(self._closing, timeout=patience)

    async def _attempt(self, round: Round, progress: ProgressFnT | None) -> Any:
        connection, request = await self._connected(), self._request
        assert connection.client is not None
        over_http = isinstance(connection.link, HttpLink)
        self._refuse_the_impossible(connection, round)
        uses_headers = connection.is_modern and request.name not in connection.relisted
        exchange = Exchange(request.headers if uses_headers else None)
        current_exchange.set(exchange)
        current_call.set(self._call)
        if isinstance(self._target.place, InProcess):
            hide_token()
        slot = connection.slots if over_http else nullcontext()
        questions = connection.questions
        turn = nullcontext() if connection.is_modern else questions.turn(self._call, self._parent)
        try:
            async with slot, turn:
                self.was_sent = True
                return await send(connection.client.session, request, round, progress)
        except asyncio.CancelledError:
            if over_http and not connection.is_modern:
                await _hang_up(exchange)
            raise
        except Exception as raw:
            raise await self._failed(connection, raw, exchange, opening=False) from None

    async def _connected(self) -> Connection:
        # A kept connection may turn out to have died since its last call.
        for is_last in (False, False, True):
            if self._connection is None:
                http_client = await self._factory_client()
                self._connection = self._pool.acquire(self._target, self._caller, http_client)
            connection = self._connection
            await connection.settled()
            if not connection.is_closing:
                return connection
            self._let_go(for_good=True)
            if connection.client is None or is_last:
                break
        raw = connection.failure or ConnectionClosedError(CONNECTION_CLOSED, "closed")
        raise await self._failed(connection, raw, connection.opening, opening=True)

    async def _factory_client(self) -> httpx2.AsyncClient | None:
        place = self._target.place
        if self._http_client is None and isinstance(place, Endpoint) and place.http_client:
            made = place.http_client()
            client = await made if inspect.isawaitable(made) else made
            where = f"{self._target.app}: its binding's 'http_client'"
            if not isinstance(client, httpx2.AsyncClient):
                got = f"{type(client).__module__}.{type(client).__name__}"
                raise BindingError(f"{where} must return an httpx2.AsyncClient, got {got}")
            if client.is_closed:
                raise BindingError(f"{where} must make a new client each time, as calls close it")
            self._http_client = client
            if "://" not in place.url and not client.base_url.host:
                raise BindingError(f"{where} has no base URL, so 'endpoint' must be a whole one")
        return self._http_client

    def _refuse_the_impossible(self, connection: Connection, round: Round) -> None:
        request = self._request
        if not connection.is_modern and (round.responses or round.state is not None):
            problem = "this server speaks the 2025 protocol, which takes answers only mid-call"
            raise MCPError(INVALID_REQUEST, f"{request.label}: {problem}; pass `elicit` instead")
        if (
            request.header_problem
            and connection.is_modern
            and isinstance(connection.link, HttpLink)
        ):
            problem = f"the protocol forbids calling it over HTTP: {request.header_problem}"
            raise MCPError(INVALID_REQUEST, f"{request.label}: {problem}")

    async def _failed(
        self, connection: Connection, raw: BaseException, exchange: Exchange, *, opening: bool
    ) -> _Failed:
        label = self._request.label
        error = await connection.connector.explain(raw, label, exchange, opening=opening)
        return _Failed(error, raw, exchange, opening)

    async def _mend(self, failed: _Failed, mended: set[_Cause]) -> bool:
        """Put right what made the server turn the request away unread, once for each cause."""
        connection = self._connection
        if connection is None or connection.client is None:
            return False
        cause = _why_turned_away(connection, self._request, failed)
        if cause is None or cause in mended:
            return False
        mended.add(cause)
        if cause == "session":
            self._let_go(for_good=True)
            return True
        current_exchange.set(Exchange())
        with suppress(MCPError, ValueError, _Failed):
            if cause == "headers":
                wanted = await headers_wanted(connection.client.session, self._request)
                connection.relisted.add(self._request.name)
                sent = failed.exchange.refused_headers
                # A handler can raise this error too, so only a header that we got wrong proves
                # that the call was turned away.
                return any(sent.get(name) != value for name, value in wanted.items())
            # The server may have been replaced by an older one; only a new probe can tell.
            forget_mode(connection.place)
            self._let_go(for_good=True)
            fresh = await self._connected()
            is_sure = isinstance(fresh.link, HttpLink) and fresh.link.probe_failure is None
            return is_sure and not fresh.is_modern
        return False

    def _pause_before_retry(self, failed: _Failed, backoff: float | None) -> float | None:
        if backoff is None:
            return None
        pause = backoff * random.uniform(0.5, 1)
        if is_passing(failed.exchange, opening=failed.opening):
            return pause
        if not (self._target.retry_idempotent and self._request.is_idempotent):
            return None
        error = failed.error
        if isinstance(error, RateLimited | ServerError):
            advice = error.retry_after or 0.0
            return max(pause, advice) if advice <= _LONGEST_RETRY_AFTER else None
        return pause if isinstance(error, ConnectionClosedError) else None

    def _let_go(self, *, for_good: bool = False) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            if for_good:
                self._pool.retire(connection)
            self._pool.release(connection)
            if connection.is_closing and (not for_good or self._http_client is not None):
                self._closing.append(connection.owner)


def _why_turned_away(connection: Connection, request: Request, failed: _Failed) -> _Cause | None:
    link, raw, status = connection.link, failed.raw, failed.exchange.status
    if not (isinstance(link, HttpLink) and isinstance(raw, MCPError) and status in (400, 404, 405)):
        return None
    if connection.is_modern:
        if raw.code != HEADER_MISMATCH:
            return "generation"
        return "headers" if request.method == "tools/call" else None
    if isinstance(raw, SessionNotFoundError) or raw.code == UNSUPPORTED_PROTOCOL_VERSION:
        return "session"
    # Many servers answer 400, not 404, for a session that they no longer have.
    is_lost = link.has_session and status == 400 and "session" in raw.message.lower()
    return "session" if is_lost else None


async def _hang_up(exchange: Exchange) -> None:
    """Let the SDK's notice of cancellation arrive, then close the response it leaves open."""
    try:
        if exchange.started:
            exchange.notice_sent = asyncio.Event()
            with anyio.move_on_after(_CANCEL_SECONDS):
                await exchange.notice_sent.wait()
    finally:
        exchange.abandon()


async def _close_after(owners: list[asyncio.Task[None]], client: httpx2.AsyncClient) -> None:
    try:
        if owners:
            await asyncio.wait(owners)
    finally:
        await client.aclose()
