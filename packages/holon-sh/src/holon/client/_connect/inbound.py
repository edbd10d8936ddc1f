"""The messages that a transport brings in, on their way to the SDK's session."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from contextvars import Context
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream
from mcp.shared.message import SessionMessage
from mcp.types import INTERNAL_ERROR, ErrorData, JSONRPCError, JSONRPCResponse
from pydantic import ValidationError


class _Sealed(dict[str, Any]):
    """Structured content that passes for an empty object.

    The session checks a result by making a deep copy, which it then drops. The protocol says
    nothing about what is inside this field, and for a large one the copy is half of a call's cost.
    """

    content: dict[str, Any]


def unseal(result: Any) -> Any:
    """Give a result that came through `watched` its structured content back."""
    if isinstance(sealed := getattr(result, "structured_content", None), _Sealed):
        result.structured_content = sealed.content
    return result


@asynccontextmanager
async def watched(
    transport: AbstractAsyncContextManager[Any], on_end: Callable[[], None]
) -> AsyncIterator[Any]:
    """The transport, with its results sealed, and `on_end` told when the server stops sending."""
    async with transport as (read, write):
        yield _Inbound(read, on_end), write


class _Inbound(ObjectReceiveStream[Any]):
    def __init__(self, stream: Any, on_end: Callable[[], None]) -> None:
        self._stream = stream
        self._on_end = on_end

    @property
    def last_context(self) -> Context | None:
        """The context of the call that a message belongs to, where the transport knows it."""
        return getattr(self._stream, "last_context", None)

    async def receive(self) -> Any:
        try:
            item = await self._stream.receive()
        except (anyio.EndOfStream, anyio.ClosedResourceError):
            self._on_end()
            raise
        if isinstance(item, ValidationError):
            return _as_failure(item) or item
        message = getattr(item, "message", None)
        if isinstance(message, JSONRPCResponse):
            content = message.result.get("structuredContent")
            if isinstance(content, dict):
                sealed = message.result["structuredContent"] = _Sealed()
                sealed.content = content
        return item

    async def aclose(self) -> None:
        await self._stream.aclose()


def _as_failure(error: ValidationError) -> SessionMessage | None:
    """An error for the request that an unreadable reply answers, which would else wait it out."""
    for problem in error.errors():
        reply = problem["input"]
        if problem["type"] == "json_invalid":
            with suppress(ValueError, RecursionError):  # This parser goes deeper than the SDK's.
                reply = json.loads(reply)
        is_reply = isinstance(reply, dict) and "jsonrpc" in reply and "method" not in reply
        if is_reply and type(reply.get("id")) in (int, str):
            words = "the server's reply is malformed, or nested too deeply to read"
            failure = ErrorData(code=INTERNAL_ERROR, message=words)
            return SessionMessage(JSONRPCError(jsonrpc="2.0", id=reply["id"], error=failure))
    return None
