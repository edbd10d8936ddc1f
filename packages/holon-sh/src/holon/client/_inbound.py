"""The messages that a transport brings in, on their way to the SDK's session."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import Context
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream
from mcp.types import JSONRPCResponse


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
        message = getattr(item, "message", None)
        if isinstance(message, JSONRPCResponse):
            content = message.result.get("structuredContent")
            if isinstance(content, dict):
                sealed = message.result["structuredContent"] = _Sealed()
                sealed.content = content
        return item

    async def aclose(self) -> None:
        await self._stream.aclose()
