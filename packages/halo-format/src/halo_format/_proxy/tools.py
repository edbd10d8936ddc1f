"""What the proxy knows of the server's tools, and how it finds out when the host has not asked."""

from collections.abc import Awaitable, Callable

import anyio

from halo_format._proxy.lines import Message, Object, member

_SECONDS_TO_LIST = 10
_MOST_PAGES = 100
_PROTOCOL_META = "io.modelcontextprotocol/"


class Tools:
    """A host that cached its list, or that starts a process for each call, calls without listing.

    Yet a tool's definition says whether it has a view, and which arguments go in HTTP headers.
    """

    def __init__(self, to_server: Callable[[Message], Awaitable[None]]) -> None:
        self._to_server = to_server
        self._definitions: dict[str, Object] = {}
        self._has_listed = False
        self._listed = anyio.Event()
        self._page_request: Message | None = None
        self._pages = 0

    def __contains__(self, name: str) -> bool:
        return name in self._definitions

    def __getitem__(self, name: str) -> Object:
        """The tool's definition, or an empty one."""
        return self._definitions.get(name, {})

    @property
    def is_listing(self) -> bool:
        return self._page_request is not None

    @property
    def has_any_view(self) -> bool:
        return any(map(has_view, self._definitions.values()))

    def may_find(self, name: str) -> bool:
        """Whether `list_all` could tell anything new about this tool."""
        return name not in self and not self._listed.is_set()

    def learn(self, listing: Object) -> None:
        tools = listing.get("tools")
        for tool in tools if isinstance(tools, list) else ():
            if isinstance(tool, dict) and isinstance(tool.get("name"), str):
                self._definitions[tool["name"]] = tool

    async def list_all(self, call: Message) -> None:
        """Read the server's list, once, in the protocol version of this call."""
        if not self._has_listed:
            self._has_listed = True
            meta = member(call.params, "_meta")
            own = {key: value for key, value in meta.items() if key.startswith(_PROTOCOL_META)}
            await self._ask({"_meta": own} if call.modern_version else {})
        with anyio.move_on_after(_SECONDS_TO_LIST):
            await self._listed.wait()
        self.stop_waiting()

    def stop_waiting(self) -> None:
        self._listed.set()

    def is_own(self, response: Message) -> bool:
        return self._page_request is not None and response.key == self._page_request.key

    async def take_page(self, response: Message) -> None:
        assert self._page_request is not None
        self.learn(response.result)
        cursor = response.result.get("nextCursor")
        if cursor is not None and self._pages < _MOST_PAGES:
            await self._ask({**self._page_request.params, "cursor": cursor})
        else:
            self._page_request = None
            self.stop_waiting()

    async def _ask(self, params: Object) -> None:
        self._pages += 1
        self._page_request = Message.own_request("tools/list", params)
        await self._to_server(self._page_request)


def has_view(tool: Object) -> bool:
    """Whether a page draws the tool's result, and so needs the data and not a map."""
    meta = member(tool, "_meta")
    older_forms = ("ui/resourceUri", "openai/outputTemplate")
    ui = member(meta, "ui")
    is_for_pages_only = ui.get("visibility") == ["app"]
    return "resourceUri" in ui or is_for_pages_only or any(key in meta for key in older_forms)
