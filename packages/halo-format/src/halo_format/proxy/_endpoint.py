"""A server at a URL, reached through the SDK's Streamable HTTP transport."""

import contextlib
import logging
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Mapping

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import inbound
from mcp.shared.exceptions import SessionNotFoundError
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp.types import INTERNAL_ERROR, INVALID_REQUEST, jsonrpc_message_adapter

from halo_format.proxy._lines import Message, member, modern_version, parse, render

logger = logging.getLogger("halo_format")

# The host decides how long a call may take, and cancels it.
_TIMEOUT = httpx2.Timeout(30, read=None)
_NEVER_ANSWERED = "subscriptions/listen"


class Endpoint:
    """Adds the headers that HTTP needs and that a host, speaking stdio, does not send."""

    def __init__(
        self,
        incoming: AsyncIterable[SessionMessage | Exception],
        send: Callable[[SessionMessage], Awaitable[None]],
        refusals: dict[object, str],
    ) -> None:
        self._incoming = incoming
        self._send = send
        self._refusals = refusals
        self._lines_in, self._lines_out = anyio.create_memory_object_stream[bytes](float("inf"))
        self._methods: dict[object, str] = {}
        self._header_maps: dict[str, dict[tuple[str, ...], str]] = {}
        self._legacy_version: str | None = None
        self._is_finishing = False
        self._status = 0

    async def send(self, line: bytes) -> None:
        plain = parse(line)
        try:
            message = jsonrpc_message_adapter.validate_json(line, by_name=False)
        except ValueError:
            error = {"code": INVALID_REQUEST, "message": "Not a valid JSON-RPC message"}
            return self._emit({"jsonrpc": "2.0", "id": plain.get("id"), "error": error})
        method, params = plain.get("method"), member(plain, "params")
        if method == "notifications/cancelled" and isinstance(params.get("requestId"), int | str):
            self._methods.pop(params["requestId"], None)
        elif method not in (None, _NEVER_ANSWERED) and isinstance(plain.get("id"), int | str):
            self._methods[plain["id"]] = plain["method"]
        headers = self._headers(method, params)
        await self._send(SessionMessage(message, ClientMessageMetadata(headers=headers)))

    def lines(self) -> AsyncIterator[bytes]:
        return self._lines_out

    async def finish(self) -> None:
        self._is_finishing = True
        if not self._methods:
            self._lines_in.close()

    async def status(self) -> int:
        return self._status

    async def receive(self) -> None:
        with self._lines_in:
            async for item in self._incoming:
                if isinstance(item, Exception):
                    continue
                message = item.message.model_dump(by_alias=True, exclude_unset=True)
                if "method" not in message:
                    self._take_note(message)
                self._emit(message)
                if getattr(item.metadata, "error_type", None) is SessionNotFoundError:
                    # Over stdio, ending is the only way to make the host initialize again.
                    logger.error("the server has ended the session")
                    self._status = 1
                    return
                if self._is_finishing and not self._methods:
                    return

    def _emit(self, message: Message) -> None:
        with contextlib.suppress(anyio.ClosedResourceError):
            self._lines_in.send_nowait(render(message))

    def _headers(self, method: str | None, params: Message) -> dict[str, str]:
        version = modern_version(params)
        if version is None or method is None:
            known = None if method == "initialize" else self._legacy_version
            return {inbound.MCP_PROTOCOL_VERSION_HEADER: known} if known else {}
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: version, inbound.MCP_METHOD_HEADER: method}
        name = params.get(inbound.NAME_BEARING_METHODS.get(method, ""))
        if isinstance(name, str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            if method == "tools/call":
                marked = self._header_maps.get(name, {})
                headers |= inbound.mcp_param_headers(marked, member(params, "arguments"))
        return headers

    def _take_note(self, response: Message) -> None:
        method = self._methods.pop(response.get("id"), None)
        refusal = self._refusals.pop(response.get("id"), None)
        result, error = member(response, "result"), member(response, "error")
        if refusal and error.get("code") == INTERNAL_ERROR:
            error["message"] += f" ({refusal})"
        if method == "initialize" and isinstance(result.get("protocolVersion"), str):
            self._legacy_version = result["protocolVersion"]
        if method == "tools/list" and isinstance(result.get("tools"), list):
            for tool in result["tools"]:
                schema = member(tool, "inputSchema") if isinstance(tool, dict) else {}
                if schema and inbound.find_invalid_x_mcp_header(schema) is None:
                    self._header_maps[str(tool.get("name"))] = inbound.x_mcp_header_map(schema)


@contextlib.asynccontextmanager
async def connect(url: str, headers: Mapping[str, str]) -> AsyncIterator[Endpoint]:
    refusals: dict[object, str] = {}

    # The transport reports every HTTP error in the same words, without its status.
    async def note_refusal(response: httpx2.Response) -> None:
        if response.is_error and response.request.method == "POST":
            refusal = f"HTTP {response.status_code} {response.reason_phrase}"
            if response.status_code in (401, 403):
                refusal += "; give `halo proxy` the credentials with --header"
            refusals[parse(response.request.content).get("id")] = refusal

    hooks = {"response": [note_refusal]}
    async with (
        httpx2.AsyncClient(headers=dict(headers), timeout=_TIMEOUT, event_hooks=hooks) as client,
        streamable_http_client(
            url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
        ) as (incoming, outgoing),
        anyio.create_task_group() as tasks,
    ):
        endpoint = Endpoint(incoming, outgoing.send, refusals)
        tasks.start_soon(endpoint.receive)
        yield endpoint
        tasks.cancel_scope.cancel()
