"""Getting a call's requests to a real server."""

import asyncio
from contextlib import nullcontext
from typing import Any

from mcp import MCPError
from mcp.types import INVALID_REQUEST

from holon.client._binding.caller import hide_token, note_outgoing
from holon.client._binding.target import InProcess, Target
from holon.client._call.call import Call
from holon.client._call.lease import Lease
from holon.client._call.request import Request, Round, send
from holon.client._call.retry import Retries
from holon.client._connect.connection import Connection
from holon.client._connect.failures import Failure
from holon.client._connect.http import Exchange, HttpLink, current_exchange
from holon.client._connect.questions import current_call


class Delivery:
    """The `Sender` of one call. It runs in the call's own task, whose context it changes."""

    def __init__(self, target: Target, request: Request) -> None:
        self._target = target
        self._request = request
        self._lease = Lease(target)
        self._parent = current_call.get()
        self.was_sent = False

    async def send(self, call: Call, round: Round) -> Any:
        """Send one round, again if that is safe and may help. Raises `MCPError` in the end."""
        note_outgoing()
        retries = Retries(self._lease, self._request, trust_hints=self._target.retry_idempotent)
        while True:
            try:
                return await self._attempt(call, round)
            except Failure as caught:
                failure = caught
            if not await retries.prepare_another(failure, call.time_left()):
                raise failure.error

    async def finish(self, patience: float) -> None:
        await self._lease.end(patience)

    async def _attempt(self, call: Call, round: Round) -> Any:
        request = self._request
        connection = await self._lease.connected(request.label)
        assert connection.client is not None
        over_http = isinstance(connection.link, HttpLink)
        if problem := _why_impossible(connection, request, round):
            raise MCPError(INVALID_REQUEST, f"{request.label}: {problem}")
        uses_headers = connection.is_modern and request.name not in connection.relisted
        exchange = Exchange(request.headers if uses_headers else None)
        current_exchange.set(exchange)
        current_call.set(call)
        if isinstance(self._target.server, InProcess):
            hide_token()
        slot = connection.slots if over_http else nullcontext()
        turn = connection.questions.turn(call, self._parent)
        try:
            async with slot, nullcontext() if connection.is_modern else turn:
                self.was_sent = True
                return await send(connection.client.session, request, round, call.on_progress)
        except asyncio.CancelledError:
            if over_http and not connection.is_modern:
                await exchange.hang_up()
            raise
        except Exception as raw:
            raise await connection.connector.explain(
                raw, self._target, request.label, exchange
            ) from None


def _why_impossible(connection: Connection, request: Request, round: Round) -> str | None:
    if not connection.is_modern and (round.responses or round.state is not None):
        problem = "this server speaks the 2025 protocol, which takes answers only mid-call"
        return f"{problem}; pass `elicit` instead"
    if request.header_problem and connection.is_modern and isinstance(connection.link, HttpLink):
        return f"the protocol forbids calling it over HTTP: {request.header_problem}"
    return None
