"""The messages of a transport that brings them all on one stream: stdio, or HTTP+SSE."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import INTERNAL_ERROR, ErrorData, JSONRPCError
from pydantic import ValidationError


@asynccontextmanager
async def relay(
    read: Any, on_end: Callable[[], None]
) -> AsyncIterator[tuple[ObjectReceiveStream[Any], ObjectSendStream[Any]]]:
    """The stream for the session to read, and a way to add to it. `on_end` is told of its end."""
    inbox, relayed = anyio.create_memory_object_stream[Any]()

    async def pass_on() -> None:
        with inbox, suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            async for item in read:
                await inbox.send(_as_failure(item) if isinstance(item, ValidationError) else item)
        on_end()

    with inbox, relayed:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(pass_on)
            yield relayed, inbox
            tasks.cancel_scope.cancel()


def failure_for(request_id: int | str, words: str) -> SessionMessage:
    """A reply that fails a request, which would else wait out its timeout."""
    error = ErrorData(code=INTERNAL_ERROR, message=words)
    return SessionMessage(JSONRPCError(jsonrpc="2.0", id=request_id, error=error))


def _as_failure(error: ValidationError) -> SessionMessage | ValidationError:
    """A failure for the request that an unreadable reply answers, if it can be told which."""
    for problem in error.errors():
        reply = problem["input"]
        if problem["type"] == "json_invalid":
            with suppress(ValueError, RecursionError):  # This parser takes more than the SDK's.
                reply = json.loads(reply, strict=False)
        is_reply = isinstance(reply, dict) and "jsonrpc" in reply and "method" not in reply
        if is_reply and type(reply.get("id")) in (int, str):
            words = "the server's reply is malformed, or nested too deeply to read"
            return failure_for(reply["id"], words)
    return error
