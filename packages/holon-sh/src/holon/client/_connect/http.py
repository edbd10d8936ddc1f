"""The SDK's Streamable HTTP transport, watched for what it doesn't report.

It drops the status of a failed request, bounds no JSON body, and leaves a cancelled 2025 request
open. All of its traffic passes through `AsyncClient.send`, in the context of the task that asked.
"""

import asyncio
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import anyio
import httpx2
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared.inbound import MCP_METHOD_HEADER, MCP_PROTOCOL_VERSION_HEADER

from holon._proxies import new_http_client
from holon.client._binding.target import Endpoint
from holon.client._connect.questions import current_call

MAX_RESPONSE_BYTES = 256 * 1024 * 1024

_MESSAGE_KIND = "mcp.message_kind"
# The call's own `timeout` governs a request. Notifications and answers go out one at a time, so
# one that hung would hold up the whole session.
_REQUEST_TIMEOUTS = httpx2.Timeout(None, connect=20).as_dict()
_NOTICE_TIMEOUTS = httpx2.Timeout(10).as_dict()
_GOODBYE_SECONDS = 2
_LISTEN_SECONDS = 0.5
_DRAIN_SECONDS = 0.1
_CANCEL_SECONDS = 0.4
# Common servers drop an idle socket at 5 s, and a request that crossed that could not be resent.
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=100, keepalive_expiry=4)

_Send = Callable[..., Awaitable[httpx2.Response]]


class Exchange:
    """What HTTP did with the requests of one task, as of the latest."""

    def __init__(self, headers: Mapping[str, str] | None = None) -> None:
        self.headers = headers
        self.started = False
        self.status: int | None = None
        self.retry_after: str | None = None
        self.refused_headers: Mapping[str, str] = {}
        self.error: Exception | None = None
        """Why the request got no response at all."""
        self.too_large = False
        self.notice_sent: asyncio.Event | None = None
        self._abandoned = False
        self._waiting: anyio.CancelScope | None = None

    def abandon(self) -> None:
        """Stop waiting for the response, which closes its socket."""
        self._abandoned = True
        if self._waiting is not None:
            self._waiting.cancel()

    async def hang_up(self) -> None:
        """Let the SDK's notice of cancellation arrive, then close the response it leaves open."""
        try:
            if self.started:
                self.notice_sent = asyncio.Event()
                with anyio.move_on_after(_CANCEL_SECONDS):
                    await self.notice_sent.wait()
        finally:
            self.abandon()

    @contextmanager
    def unless_abandoned(self) -> Iterator[None]:
        if not self._abandoned:
            with anyio.CancelScope() as self._waiting:
                yield
                return
        raise httpx2.ReadError("the call was abandoned")


current_exchange: ContextVar[Exchange | None] = ContextVar("holon.exchange", default=None)


class HttpLink:
    """One connection's HTTP client, and the session that the server gave it."""

    def __init__(self, endpoint: Endpoint, borrowed: httpx2.AsyncClient | None = None) -> None:
        self._endpoint = endpoint
        self._borrowed = borrowed
        self._session_headers: dict[str, str] = {}
        self._listening = asyncio.Event()
        self.probe_failure: int | None = None
        """A status that the probe got, and that says nothing of the server's generation."""

    @property
    def has_session(self) -> bool:
        return MCP_SESSION_ID in self._session_headers

    def refuse_cookies(self) -> None:
        if self._borrowed is None:
            # A cookie policy would do it too, but only after parsing every response's headers.
            cookies = self._client.cookies
            cookies.extract_cookies = lambda response: None  # type: ignore[method-assign]
            cookies.clear()

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        self.probe_failure, self._listening = None, asyncio.Event()
        async with AsyncExitStack() as stack:
            client = self._client = self._borrowed or _new_client()
            if self._borrowed is None:
                stack.push_async_callback(_close, client)
            client.headers.update(dict(self._endpoint.headers))
            if self._endpoint.auth.value is not None:
                client.auth = self._endpoint.auth.value
            url = self._endpoint.url or str(client.base_url).rstrip("/")
            send = client.send
            client.send = partial(self._send, send)  # type: ignore[method-assign]
            stack.callback(setattr, client, "send", send)
            streams = await stack.enter_async_context(
                streamable_http_client(
                    # Parsed once here, rather than for every request.
                    httpx2.URL(url),  # type: ignore[arg-type]
                    http_client=client,
                    terminate_on_close=False,
                    max_sse_event_size=MAX_RESPONSE_BYTES,
                    keep_open_on_network_error=True,
                )
            )
            stack.push_async_callback(self._end_session, url)
            yield streams

    async def _end_session(self, url: str) -> None:
        # The SDK's own goodbye has no time limit, and warns when the server is already gone.
        if self.has_session:
            with anyio.move_on_after(_GOODBYE_SECONDS, shield=True), suppress(Exception):
                await self._client.delete(
                    url,
                    headers=self._session_headers,
                    extensions={"mcp.no_interactive_login": True},
                )
            self._session_headers.clear()

    async def _send(self, send: _Send, request: httpx2.Request, **how: Any) -> httpx2.Response:
        exchange = current_exchange.get() or Exchange()
        request.extensions["timeout"] = _REQUEST_TIMEOUTS
        if request.method == "GET":
            return await self._listen(partial(send, request, **how), exchange)
        if request.method != "POST":
            return await send(request, **how)
        if request.extensions.get(_MESSAGE_KIND, "request") != "request":
            return await self._send_notice(partial(send, request, **how), request, exchange)

        if self.has_session and not self._listening.is_set():
            # A question asked on the session's shared stream is lost if that is not open yet.
            with anyio.move_on_after(_LISTEN_SECONDS):
                await self._listening.wait()
            self._listening.set()
        if exchange.headers:
            request.headers.update(exchange.headers)
        exchange.started, exchange.status, exchange.error = True, None, None
        try:
            with exchange.unless_abandoned():
                response = await send(request, **how)
        except Exception as error:
            exchange.error = error
            # Anything but a network error would close the transport under every other call.
            raise httpx2.RequestError("the request failed") from error
        exchange.status = response.status_code
        self._note(request, response, exchange)
        _bound(response, exchange)
        return response

    async def _listen(self, send: _Send, exchange: Exchange) -> httpx2.Response:
        """Open the session's shared stream, or resume a call's own."""
        try:
            with exchange.unless_abandoned():
                response = await send()
        finally:
            self._listening.set()
        response.stream = _Body(response, exchange)
        return response

    async def _send_notice(
        self, send: _Send, request: httpx2.Request, exchange: Exchange
    ) -> httpx2.Response:
        request.extensions["timeout"] = _NOTICE_TIMEOUTS
        if version := request.headers.get(MCP_PROTOCOL_VERSION_HEADER):
            self._session_headers[MCP_PROTOCOL_VERSION_HEADER] = version
        try:
            response = await send()
            await response.aread()
        except Exception:
            # The SDK would only log a traceback.
            response = httpx2.Response(502, request=request)
        if exchange.notice_sent is not None:
            exchange.notice_sent.set()
        is_answer = request.extensions[_MESSAGE_KIND] == "response"
        if is_answer and response.is_error and current_call.get() is not None:
            # The tool would wait for this answer for ever.
            exchange.abandon()
        return response

    def _note(self, request: httpx2.Request, response: httpx2.Response, exchange: Exchange) -> None:
        status = response.status_code
        if status >= 400:
            exchange.retry_after = response.headers.get("retry-after")
            exchange.refused_headers = request.headers
            is_probe = request.headers.get(MCP_METHOD_HEADER) == "server/discover"
            if is_probe and (status in (401, 403, 408, 429, 500) or status > 501):
                self.probe_failure = status
        elif MCP_METHOD_HEADER not in request.headers and MCP_SESSION_ID in response.headers:
            self._session_headers[MCP_SESSION_ID] = response.headers[MCP_SESSION_ID]


def _bound(response: httpx2.Response, exchange: Exchange) -> None:
    """Have reading stop at the size limit, counted after decompression."""
    length = response.headers.get("content-length", "")
    is_small = length.isdecimal() and int(length) <= MAX_RESPONSE_BYTES
    if is_small and "content-encoding" not in response.headers:
        return
    response.stream = _Body(response, exchange)
    read = response.aiter_bytes

    async def read_bounded(chunk_size: int | None = None) -> AsyncGenerator[bytes, None]:
        size = 0
        async with aclosing(read(chunk_size)) as chunks:
            async for chunk in chunks:
                size += len(chunk)
                if size > MAX_RESPONSE_BYTES:
                    exchange.too_large = True
                    # The one error after which the SDK doesn't try to resume a stream.
                    raise httpx2.SSEError("the response is too large")
                yield chunk

    response.aiter_bytes = read_bounded  # type: ignore[method-assign]


class _Body(httpx2.AsyncByteStream):
    """A streamed body that ends when its call is abandoned, and otherwise saves its socket."""

    def __init__(self, response: httpx2.Response, exchange: Exchange) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        self._stream = response.stream
        self._chunks = aiter(self._stream)
        self._exchange = exchange

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while True:
            with self._exchange.unless_abandoned():
                chunk = await anext(self._chunks, None)
            if chunk is None:
                return
            yield chunk

    async def aclose(self) -> None:
        # The SDK hangs up at the result, just before the stream's end, which would cost every
        # call a new socket.
        try:
            if not self._exchange.too_large:
                with anyio.move_on_after(_DRAIN_SECONDS), suppress(httpx2.RequestError):
                    async for _ in self:
                        pass
        finally:
            await self._stream.aclose()


def _new_client() -> httpx2.AsyncClient:
    client = new_http_client(verify=_ssl_context(), limits=_LIMITS)
    # The SDK sets the first on each request and HTTP/1.1 implies the second; every header costs.
    del client.headers["accept"], client.headers["connection"]
    return client


@cache
def _ssl_context() -> ssl.SSLContext:
    """Loading the trusted certificates costs as much as many calls, so it is done once."""
    return httpx2.create_ssl_context()


async def _close(client: httpx2.AsyncClient) -> None:
    with anyio.CancelScope(shield=True):
        await client.aclose()
