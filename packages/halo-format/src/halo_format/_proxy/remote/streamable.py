"""Streamable HTTP: each message is a POST, answered with JSON or with a stream of events."""

import contextlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

import anyio
import httpx2
from anyio.abc import TaskGroup
from httpx2 import codes

from halo_format._proxy.lines import Message
from halo_format._proxy.remote.failures import Refused, SessionLost, Unanswered
from halo_format._proxy.remote.web import Web, as_message, events

_EVENTS = "text/event-stream"
_SESSION_ID = "Mcp-Session-Id"
_MOST_FAILED_RESUMPTIONS = 2
_SHORTEST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 30


@dataclass
class _Position:
    """How far a stream of events has got, and how soon the server lets it be resumed."""

    last_id: str = ""
    pause: float = 1


class Streamable:
    """One session, or none: from 2026 on there are no sessions."""

    def __init__(
        self, web: Web, deliver: Callable[[Message], Awaitable[None]], tasks: TaskGroup
    ) -> None:
        self._web = web
        self._deliver = deliver
        self._tasks = tasks
        self._session: dict[str, str] = {}
        """The headers that the handshake settled."""
        self._listening = anyio.CancelScope()

    async def send(self, message: Message, headers: Mapping[str, str]) -> Message | None:
        """The response, if the message is a request.

        Raises:
            Unanswered: Or one of its kinds.
        """
        session = {} if message.modern_version else self._session
        try:
            response = await self._post(message, {**session, **headers})
        except Refused as refusal:
            if _SESSION_ID in session and await self._is_lost(refusal):
                raise SessionLost from refusal
            raise
        if message.method == "initialize" and response is not None:
            version = response.result.get("protocolVersion")
            if isinstance(version, str):
                self._session["MCP-Protocol-Version"] = version
        elif message.method == "notifications/initialized" and _SESSION_ID in session:
            self._tasks.start_soon(self._listen)
        return response

    def abandon(self) -> None:
        self._listening.cancel()

    async def close(self) -> None:
        self.abandon()
        if _SESSION_ID in self._session:
            with contextlib.suppress(Unanswered):
                async with self._web.open("DELETE", self._session):
                    pass

    async def _is_lost(self, refusal: Refused) -> bool:
        """The specification says 404, but many servers say 400, as they do for a bad request."""
        if refusal.status == codes.BAD_REQUEST:
            try:
                await self._post(Message.own_request("ping", {}), self._session)
            except Refused as again:
                return again.status in (codes.BAD_REQUEST, codes.NOT_FOUND)
        return refusal.status == codes.NOT_FOUND

    async def _post(self, message: Message, headers: Mapping[str, str]) -> Message | None:
        accept = {"Accept": f"application/json, {_EVENTS}", **headers}
        position = _Position()
        try:
            async with self._web.open("POST", accept, message, may_ask=message.is_request) as reply:
                if message.method == "initialize" and _SESSION_ID in reply.headers:
                    self._session[_SESSION_ID] = reply.headers[_SESSION_ID]
                if not message.is_request:
                    return None
                if not reply.headers.get("Content-Type", "").lower().startswith(_EVENTS):
                    return await _json_response(reply)
                if response := await self._read(reply, position):
                    return response
        except Unanswered:
            if not position.last_id:
                raise
        return await self._resume(position)

    async def _resume(self, position: _Position) -> Message:
        """A server may close a stream before its response, and have the client come back."""
        failures = 0
        while position.last_id and failures < _MOST_FAILED_RESUMPTIONS:
            await anyio.sleep(position.pause)
            try:
                if response := await self._get(position):
                    return response
                failures = 0
            except Unanswered:
                failures += 1
        raise Unanswered("The server's stream ended without a response")

    async def _listen(self) -> None:
        """Receive what the server sends of its own accord, for as long as it is willing."""
        position, pause = _Position(), 0.0
        with self._listening:
            while True:
                try:
                    await self._get(position)
                    pause = max(position.pause, _SHORTEST_PAUSE_SECONDS)
                except Unanswered as failure:
                    if isinstance(failure, Refused) and not codes.is_server_error(failure.status):
                        return
                    pause = min(2 * pause + 1, _LONGEST_PAUSE_SECONDS)
                await anyio.sleep(pause)

    async def _get(self, position: _Position) -> Message | None:
        resumed = {"Last-Event-ID": position.last_id} if position.last_id else {}
        async with self._web.open("GET", {"Accept": _EVENTS, **self._session, **resumed}) as reply:
            return await self._read(reply, position)

    async def _read(self, reply: httpx2.Response, position: _Position) -> Message | None:
        """Deliver a stream's messages up to its response, and return that."""
        async for event in events(reply):
            if event.event == "endpoint":
                # An HTTP+SSE server that took our POST for a GET.
                raise Refused(codes.METHOD_NOT_ALLOWED)
            if event.id.isascii():
                position.last_id = event.id or position.last_id
            position.pause = position.pause if event.retry is None else event.retry / 1000
            if event.event == "message" and event.data.strip():
                message = as_message(event.data.encode())
                if _is_outcome(message):
                    return message
                await self._deliver(message)
        return None


async def _json_response(reply: httpx2.Response) -> Message:
    response = as_message(await reply.aread())
    if not _is_outcome(response):
        kind = reply.headers.get("Content-Type", "no content")
        raise Unanswered(f"The server answered HTTP {reply.status_code} with {kind}, not with MCP")
    return response


def _is_outcome(message: Message) -> bool:
    """Unlike `is_response`, this admits an error that has no id."""
    return "result" in message.body or "error" in message.body
