"""A server at a URL, as the relay sees it: messages go in, and messages come out."""

import contextlib
import logging
import math
from collections.abc import AsyncIterator, Mapping
from urllib.parse import urlsplit

import anyio
import httpx2
from anyio.abc import TaskGroup

from halo_format._proxy.lines import INVALID_REQUEST, Message
from halo_format._proxy.remote.accounts import Account
from halo_format._proxy.remote.failures import Refused, SessionLost, Unanswered
from halo_format._proxy.remote.headers import RoutingHeaders
from halo_format._proxy.remote.routes import new_client
from halo_format._proxy.remote.sign_in import SignIn
from halo_format._proxy.remote.sse import Sse
from halo_format._proxy.remote.streamable import Streamable
from halo_format._proxy.remote.web import Web

logger = logging.getLogger("halo_format")

_NEVER_ANSWERED = "subscriptions/listen"
_INITIALIZED = Message.of({"jsonrpc": "2.0", "method": "notifications/initialized"})
_SECONDS_TO_CLOSE = 2
# What a server that has only HTTP+SSE, or a gateway before it, may say to a POST.
_MAY_BE_SSE = (400, 403, 404, 405, 406, 415, 501)


class Endpoint:
    """Every request gets a response: the server's, or an error that says why there is none."""

    def __init__(self, web: Web, tasks: TaskGroup) -> None:
        self._web = web
        self._tasks = tasks
        self._queue, self._queued = anyio.create_memory_object_stream[Message](math.inf)
        self._output, self._delivered = anyio.create_memory_object_stream[Message](1)
        self._transport: Streamable | Sse = Streamable(web, self._deliver, tasks)
        self._headers = RoutingHeaders()
        self._unanswered: dict[str, tuple[Message, anyio.CancelScope]] = {}
        self._handshake: Message | None = None
        self._settings: dict[object, Message] = {}
        """The requests whose effect a new session must have too."""
        self._renewing = anyio.Lock()

    async def send(self, message: Message) -> None:
        if message.is_response:
            # Not behind the others: the server may need it to get on with one of them.
            self._tasks.start_soon(self._tell, message)
        elif message.method is None:
            await self._deliver(message.refusal(INVALID_REQUEST, "Not a JSON-RPC message"))
        elif (key := message.cancelled_key) is not None:
            self._cancel(key, message)
        else:
            if message.is_request:
                self._unanswered[message.key] = (message, anyio.CancelScope())
            with contextlib.suppress(anyio.ClosedResourceError):
                self._queue.send_nowait(message)

    def messages(self) -> AsyncIterator[Message]:
        return self._delivered

    async def finish(self) -> None:
        self._queue.close()
        for request, scope in self._unanswered.values():
            if request.method == _NEVER_ANSWERED:
                scope.cancel()

    async def status(self) -> int:
        return 0

    async def work(self) -> None:
        """Requests overlap. The handshake and notifications are each sent before what follows."""
        with self._queued, self._output:
            async with anyio.create_task_group() as requests:
                async for message in self._queued:
                    if not message.is_request:
                        await self._tell(message)
                    elif message.method == "initialize":
                        await self._ask(message)
                    else:
                        requests.start_soon(self._ask, message)

    async def close(self) -> None:
        await self._transport.close()

    def _cancel(self, key: str, notification: Message) -> None:
        request, scope = self._unanswered.pop(key, (None, None))
        if request is not None and scope is not None:
            # From 2026 on, closing the connection is the cancellation.
            scope.cancel()
            if not request.modern_version:
                self._tasks.start_soon(self._tell, notification)

    async def _deliver(self, message: Message) -> None:
        with contextlib.suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            await self._output.send(message)

    async def _tell(self, message: Message) -> None:
        try:
            await self._transport.send(message, self._headers.of(message))
        except (Unanswered, UnicodeError) as failure:
            logger.warning("could not send %s: %s", message.method or "a response", failure)

    async def _ask(self, request: Message) -> None:
        latest, scope = self._unanswered.get(request.key, (None, None))
        if latest is not request or scope is None:
            return
        with scope:
            try:
                response = await self._response_to(request)
            except Unanswered as failure:
                response = request.refusal(**failure.error)
            except UnicodeError:
                response = request.refusal(INVALID_REQUEST, "An HTTP header cannot hold this text")
            self._unanswered.pop(request.key, None)
            self._take_note(request, response)
            # An error may have no id, and still answers this request.
            is_matched = response.key == request.key
            await self._deliver(response if is_matched else response.changed(id=request.body["id"]))

    async def _response_to(self, request: Message) -> Message:
        if request.method == "initialize":
            self._handshake, self._settings = request, {}
            return await self._new_session(request, [])
        transport, headers = self._transport, self._headers.of(request)
        try:
            response = await transport.send(request, headers)
        except SessionLost:
            await self._renew(transport)
            response = await self._transport.send(request, headers)
        assert response is not None
        return response

    async def _renew(self, lost: Streamable | Sse) -> None:
        """Repeat the host's handshake, unseen by it. Calls that find the loss share one."""
        async with self._renewing:
            if self._transport is lost and self._handshake is not None:
                logger.warning("the server has lost our session, so the proxy starts another")
                handshake, *settings = (
                    Message.own_request(str(each.method), each.params)
                    for each in (self._handshake, *self._settings.values())
                )
                response = await self._new_session(handshake, [_INITIALIZED, *settings])
                if not response.result:
                    raise Unanswered("The server has ended the session, and refuses a new one")

    async def _new_session(self, handshake: Message, then: list[Message]) -> Message:
        """The old transport is kept unless all goes well, so that the next call tries again."""
        transport: Streamable | Sse = Streamable(self._web, self._deliver, self._tasks)
        try:
            try:
                response = await transport.send(handshake, {})
            except Refused as refusal:
                if refusal.status not in _MAY_BE_SSE:
                    raise
                transport = Sse(self._web, self._deliver, self._tasks)
                if not await transport.is_offered():
                    raise
                response = await transport.send(handshake, {})
            assert response is not None
            if response.result:
                for message in then:
                    await transport.send(message, {})
                transport, self._transport = self._transport, transport
            return response
        finally:
            transport.abandon()

    def _take_note(self, request: Message, response: Message) -> None:
        if "result" not in response.body:
            return
        if request.method == "tools/list":
            self._headers.learn(response.result)
        elif request.method in ("logging/setLevel", "resources/subscribe"):
            self._settings[repr(request.params.get("uri"))] = request
        elif request.method == "resources/unsubscribe":
            self._settings.pop(repr(request.params.get("uri")), None)


@contextlib.asynccontextmanager
async def connect(account: Account, headers: Mapping[str, str]) -> AsyncIterator[Endpoint]:
    """A server that asks for OAuth gets it, unless the URL or the headers hold credentials."""
    url = account.url
    has_credentials = "@" in urlsplit(url).netloc or "Authorization" in httpx2.Headers(headers)
    async with new_client() as client, anyio.create_task_group() as tasks:
        sign_in = None if has_credentials else SignIn(account, tasks)
        endpoint = Endpoint(Web(client, url, headers, sign_in), tasks)
        tasks.start_soon(endpoint.work)
        yield endpoint
        with anyio.move_on_after(_SECONDS_TO_CLOSE):
            await endpoint.close()
        tasks.cancel_scope.cancel()
