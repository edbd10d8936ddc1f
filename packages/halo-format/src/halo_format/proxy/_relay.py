"""Which messages change on their way, and how. All others pass as they came."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from anyio import to_thread
from anyio.abc import TaskGroup

from halo_format import HaloError
from halo_format.hosts import FETCH_TOOL, Gate, fetch_schema
from halo_format.proxy._lines import Message, member, modern_version, parse, render
from halo_format.proxy._schemas import admitting_maps

logger = logging.getLogger("halo_format")


class Relay:
    def __init__(
        self,
        gate: Gate,
        exclude: Sequence[str],
        *,
        to_host: Callable[[bytes], None],
        to_server: Callable[[bytes], Awaitable[None]],
        tasks: TaskGroup,
    ) -> None:
        self._gate = gate
        self._exclude = exclude
        self._to_host = to_host
        self._to_server = to_server
        self._tasks = tasks
        self._awaited: dict[str, Message] = {}
        self._tools_with_views: set[str] = set()
        self._server_has_halo = False

    async def from_host(self, line: bytes) -> None:
        message = parse(line)
        method, params = message.get("method"), member(message, "params")
        if method == "notifications/cancelled":
            self._awaited.pop(_key(params.get("requestId")), None)
        elif "id" not in message or self._server_has_halo:
            pass
        elif method == "tools/list":
            self._awaited[_key(message["id"])] = message
        elif method == "tools/call" and params.get("name") == FETCH_TOOL:
            self._tasks.start_soon(self._fetch, message)
            return
        elif method == "tools/call" and isinstance(params.get("name"), str):
            await self._call(message, line)
            return
        await self._to_server(line)

    def from_server(self, line: bytes) -> None:
        message = parse(line) if self._awaited else {}
        is_response = "id" in message and "method" not in message
        request = self._awaited.pop(_key(message["id"]), None) if is_response else None
        result = member(message, "result")
        if request is None:
            self._to_host(line)
        elif request["method"] == "tools/list":
            self._pass_on(line, message, self._listing(member(request, "params"), result))
        elif len(line) < self._gate.threshold or result.get("isError"):
            self._to_host(line)
        else:
            # In a task of its own, so that a slow store holds up no other message.
            self._tasks.start_soon(self._encode, request["params"], line, message)

    async def _call(self, request: Message, line: bytes) -> None:
        params = request["params"]
        if self._gate.by_reference:
            given = member(params, "arguments")
            try:
                # Not in a task of its own: a cancellation must not overtake the call.
                arguments = await to_thread.run_sync(self._gate.resolve, params["name"], given)
            except HaloError as error:
                return self._answer(request, str(error), is_error=True)
            if arguments is not given:
                line = render({**request, "params": {**params, "arguments": arguments}})
        if self._is_encoded(params["name"]):
            self._awaited[_key(request["id"])] = request
        await self._to_server(line)

    async def _fetch(self, request: Message) -> None:
        refs = member(request["params"], "arguments").get("refs")
        self._answer(request, await to_thread.run_sync(self._gate.fetch, refs))

    async def _encode(self, params: Message, line: bytes, response: Message) -> None:
        call = (params["name"], member(params, "arguments"), member(response, "result"))
        self._pass_on(line, response, await to_thread.run_sync(self._gate.encode_result, *call))

    def _listing(self, params: Message, result: Message) -> Message | None:
        if not isinstance(result.get("tools"), list):
            return None
        if any(isinstance(t, dict) and t.get("name") == FETCH_TOOL for t in result["tools"]):
            logger.warning("the server has its own %s, so the proxy changes nothing", FETCH_TOOL)
            self._server_has_halo = True
            return None
        tools = [self._listed(tool) for tool in result["tools"]]
        # On the first page, since some clients read no other.
        if params.get("cursor") is None:
            tools.append(self._fetch_tool())
        return {**result, "tools": tools}

    def _listed(self, tool: Any) -> Any:
        if not isinstance(tool, dict) or not isinstance(name := tool.get("name"), str):
            return tool
        if _has_view(tool):
            self._tools_with_views.add(name)
        if not isinstance(tool.get("outputSchema"), dict) or not self._is_encoded(name):
            return tool
        return {**tool, "outputSchema": admitting_maps(tool["outputSchema"])}

    def _fetch_tool(self) -> Message:
        return {
            "name": FETCH_TOOL,
            "description": self._gate.description,
            "inputSchema": fetch_schema(),
            "annotations": {"readOnlyHint": True, "openWorldHint": False},
            "_meta": {"anthropic/alwaysLoad": True},
        }

    def _is_encoded(self, tool: str) -> bool:
        is_excluded = any(fnmatchcase(tool, pattern) for pattern in self._exclude)
        return not is_excluded and tool not in self._tools_with_views

    def _pass_on(self, line: bytes, response: Message, result: Message | None) -> None:
        self._to_host(line if result is None else render({**response, "result": result}))

    def _answer(self, request: Message, text: str, *, is_error: bool = False) -> None:
        result: Message = {"content": [{"type": "text", "text": text}], "isError": is_error}
        if modern_version(request["params"]):
            result["resultType"] = "complete"
        self._to_host(render({"jsonrpc": "2.0", "id": request["id"], "result": result}))


def _key(request_id: object) -> str:
    """Any id can be a key this way, and 1 stays apart from "1"."""
    return repr(request_id)


def _has_view(tool: Message) -> bool:
    """Whether a page draws the tool's result, and so needs the data and not a map."""
    meta = member(tool, "_meta")
    older_forms = ("ui/resourceUri", "openai/outputTemplate")
    ui = member(meta, "ui")
    is_for_pages_only = ui.get("visibility") == ["app"]
    return "resourceUri" in ui or is_for_pages_only or any(key in meta for key in older_forms)
