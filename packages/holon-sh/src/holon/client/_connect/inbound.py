"""The messages of a transport that brings them all on one stream: stdio, or HTTP+SSE.

There a reply finds its call by its `id` alone, so one that the SDK can't read or place would leave
the call to wait out its timeout.
"""

import json
import logging
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import (
    INTERNAL_ERROR,
    METHOD_NOT_FOUND,
    ErrorData,
    JSONRPCError,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
)
from pydantic import ValidationError

logger = logging.getLogger("holon.client")

_CLOSED = (anyio.ClosedResourceError, anyio.BrokenResourceError)
_MARKER = "holon-marker"


class Relay(ObjectSendStream[SessionMessage]):
    """What the session writes to. It passes replies on to `incoming`, which the session reads."""

    def __init__(self, app: str, write: Callable[[SessionMessage], Awaitable[None]]) -> None:
        self._app = app
        self._write = write
        self._inbox, self.incoming = anyio.create_memory_object_stream[Any]()
        self._open: dict[RequestId, int] = {}
        """The requests that await a reply, and how many notices went out before each."""
        self._notices = self._notices_passed = 0
        self._unplaced: list[ErrorData] = []
        self._suspects: dict[RequestId, None] = {}

    @asynccontextmanager
    async def reading(
        self, items: AsyncIterable[Any], on_end: Callable[[], None]
    ) -> AsyncIterator[None]:
        """Pass on the server's messages, and its parsing errors, for the length of the block."""

        async def pass_on() -> None:
            with self._inbox, suppress(*_CLOSED):
                async for item in items:
                    await self._receive(item)
            on_end()

        with self._inbox, self.incoming:
            async with anyio.create_task_group() as self._tasks:
                self._tasks.start_soon(pass_on)
                yield
                self._tasks.cancel_scope.cancel()

    async def send(self, item: SessionMessage) -> None:
        message = item.message
        if isinstance(message, JSONRPCRequest):
            self._open[message.id] = self._notices
        else:
            self._notices += 1
            if getattr(message, "method", None) == "notifications/cancelled":
                self._open.pop((getattr(message, "params", None) or {}).get("requestId", ""), None)
        await self._write(item)

    async def aclose(self) -> None:
        pass

    async def fail(self, request_id: RequestId, words: str) -> None:
        with suppress(*_CLOSED):
            await self._reply(request_id, ErrorData(code=INTERNAL_ERROR, message=words))

    async def _receive(self, item: Any) -> None:
        message = getattr(item, "message", None)
        if isinstance(item, ValidationError) and (request_id := _id_in(item)) is not None:
            words = "the server's reply is malformed, or nested too deeply to read"
            await self.fail(request_id, words)
        elif isinstance(message, JSONRPCError) and message.id is None:
            self._suspect(message.error)
        else:
            if isinstance(message, JSONRPCResponse | JSONRPCError):
                self._note_reply(message.id)
            await self._inbox.send(item)
        # Once the other suspects have had replies of their own, the errors are theirs who remain.
        if self._unplaced and len(self._suspects) <= len(self._unplaced):
            errors, self._unplaced = self._unplaced, []
            for suspect, error in zip(list(self._suspects), errors, strict=False):
                await self._reply(suspect, error)

    def _suspect(self, error: ErrorData) -> None:
        """An error whose `id` is null answers an open request; or, wrongly, a notification."""
        logger.debug("%s sent an error with no id (code %s)", self._app, error.code)
        follows_a_notice = self._notices > self._notices_passed
        self._notices_passed = min(self._notices, self._notices_passed + 1)
        if follows_a_notice and error.code == METHOD_NOT_FOUND:
            return
        self._unplaced.append(error)
        self._suspects.update(dict.fromkeys(self._open))
        if follows_a_notice and self._open:
            # A server that takes its messages in turn will have answered them before this ping.
            self._suspects[_MARKER] = None
            self._tasks.start_soon(self._ping)

    async def _ping(self) -> None:
        with suppress(*_CLOSED):
            ping = JSONRPCRequest(jsonrpc="2.0", id=_MARKER, method="ping")
            await self._write(SessionMessage(ping))

    async def _reply(self, request_id: RequestId, error: ErrorData) -> None:
        self._note_reply(request_id)
        reply = JSONRPCError(jsonrpc="2.0", id=request_id, error=error)
        await self._inbox.send(SessionMessage(reply))

    def _note_reply(self, request_id: Any) -> None:
        if isinstance(request_id, str) and request_id.isdecimal():
            request_id = int(request_id)  # The SDK takes "7" for 7.
        self._notices_passed = max(self._notices_passed, self._open.pop(request_id, 0))
        self._suspects.pop(request_id, None)


def _id_in(error: ValidationError) -> RequestId | None:
    """The request that an unreadable reply answers, if it can be told which."""
    for problem in error.errors():
        reply = problem["input"]
        if problem["type"] == "json_invalid":
            with suppress(ValueError, RecursionError):  # This parser takes more than the SDK's.
                reply = json.loads(reply, strict=False)
        is_reply = isinstance(reply, dict) and "jsonrpc" in reply and "method" not in reply
        if is_reply and type(reply.get("id")) in (int, str):
            return reply["id"]  # type: ignore[no-any-return]
    return None
