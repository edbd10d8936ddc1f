"""Which messages change on their way, and how. All others pass as they came."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import anyio
import anyio.lowlevel
from anyio.abc import TaskGroup

from halo_format import HaloError
from halo_format._proxy.lines import Message, member
from halo_format._proxy.results import TASK_METHODS, UNKNOWN_TOOL, Results, ToolResult
from halo_format._proxy.serve import fetched
from halo_format._proxy.threads import in_thread
from halo_format._proxy.tools import Tools, has_view
from halo_format._session.listings import place_of
from halo_format.hosts import FETCH_TOOL, Gate, admitting_maps
from halo_format.hosts._text import as_json

logger = logging.getLogger("halo_format")

Send = Callable[[Message], Awaitable[None]]


@dataclass(frozen=True)
class Policy:
    gate: Gate
    exclude: Sequence[str]
    """Patterns for the tools to leave alone."""
    offers_fetch: bool
    on_stored: Callable[[int], None]
    """Told the size of each result that the gate may have stored, once it is answered."""


class Relay:
    """Work that may be slow runs in `tasks`, so that it holds up no other message."""

    def __init__(self, policy: Policy, *, to_host: Send, to_server: Send, tasks: TaskGroup) -> None:
        self._policy = policy
        self._gate = policy.gate
        self._to_host = to_host
        self._to_server = to_server
        self._tasks = tasks
        self._tools = Tools(to_server)
        self._awaited: dict[str, Message] = {}
        self._results = Results()
        self._has_handshake = False
        self._held_calls = anyio.Lock()

    async def from_host(self, message: Message) -> None:
        method = message.method if message.is_request and not self._server_has_halo else None
        name = message.params.get("name")
        if method == "tools/call" and name == FETCH_TOOL:
            self._tasks.start_soon(self._fetch, message)
        elif method == "tools/call" and isinstance(name, str):
            self._awaited[message.key] = message
            if self._tools.may_find(name) and (self._has_handshake or message.modern_version):
                self._tasks.start_soon(self._call_once_listed, message)
            else:
                await self._call(message)
        else:
            self._has_handshake |= method == "initialize"
            if method in ("tools/list", *TASK_METHODS):
                self._awaited[message.key] = message
            elif (cancelled := message.cancelled_key) is not None:
                self._awaited.pop(cancelled, None)
            await self._to_server(message)

    async def from_server(self, message: Message) -> None:
        is_response = (self._awaited or self._tools.is_listing) and message.is_response
        request = self._awaited.pop(message.key, None) if is_response else None
        if is_response and self._tools.is_own(message):
            self._tasks.start_soon(self._tools.take_page, message)
        elif request is not None and request.method == "tools/list":
            await self._to_host(self._listing(request, message))
        elif (found := self._results.found_in(message, request)) and self._is_stored(found):
            self._tasks.start_soon(self._encode, found)
        else:
            await self._to_host(message)

    async def all_sent(self) -> None:
        """Wait until no call is held back."""
        # A task that was just started has yet to take its place in the lock's queue.
        await anyio.lowlevel.checkpoint()
        async with self._held_calls:
            pass

    def server_ended(self) -> None:
        self._tools.stop_waiting()

    @property
    def _server_has_halo(self) -> bool:
        return FETCH_TOOL in self._tools

    async def _call_once_listed(self, call: Message) -> None:
        async with self._held_calls:
            await self._tools.list_all(call)
            await self._call(call)

    async def _call(self, call: Message) -> None:
        if self._gate.by_reference:
            try:
                call = await in_thread(self._resolved, call)
            except HaloError as error:
                self._awaited.pop(call.key, None)
                return await self._to_host(call.answer_text(str(error), is_error=True))
        # The host may have cancelled it meanwhile.
        if call.key in self._awaited:
            await self._to_server(call)

    def _resolved(self, call: Message) -> Message:
        name, given = call.params["name"], member(call.params, "arguments")
        arguments = self._gate.resolve(name, given, schema=member(self._tools[name], "inputSchema"))
        if arguments is given:
            return call
        return call.changed(params={**call.params, "arguments": arguments})

    async def _fetch(self, call: Message) -> None:
        await self._to_host(await in_thread(fetched, self._gate, call))

    async def _encode(self, found: ToolResult) -> None:
        result = await in_thread(self._gate.encode_result, found.tool, found.arguments, found.value)
        await self._to_host(found.message if result is None else found.replaced_by(result))
        await in_thread(self._policy.on_stored, len(found.message.line))

    def _listing(self, request: Message, response: Message) -> Message:
        result = response.result
        self._tools.learn(result)
        if self._server_has_halo:
            logger.warning("the server has its own %s, so the proxy changes nothing", FETCH_TOOL)
        if self._server_has_halo or not isinstance(result.get("tools"), list):
            return response
        tools = [self._listed(tool) for tool in result["tools"]]
        # On the first page, since some clients read no other.
        if self._policy.offers_fetch and request.params.get("cursor") is None:
            tools.append(self._gate.fetch_tool)
        return response.changed(result={**result, "tools": tools})

    def _listed(self, tool: Any) -> Any:
        has_schema = isinstance(tool, dict) and isinstance(tool.get("outputSchema"), dict)
        if has_schema and self._is_encoded(str(tool.get("name"))):
            return {**tool, "outputSchema": admitting_maps(tool["outputSchema"])}
        return tool

    def _is_stored(self, found: ToolResult) -> bool:
        """Whether the gate may store it: it is large, or may be the last page of a listing."""
        is_large = len(found.message.line) >= self._gate.threshold
        is_wanted = is_large or place_of(as_json(found.arguments)).is_later
        return is_wanted and self._is_encoded(found.tool)

    def _is_encoded(self, tool: str) -> bool:
        if tool == UNKNOWN_TOOL and (self._policy.exclude or self._tools.has_any_view):
            return False
        is_excluded = any(fnmatchcase(tool, pattern) for pattern in self._policy.exclude)
        return not (is_excluded or has_view(self._tools[tool]) or self._server_has_halo)
