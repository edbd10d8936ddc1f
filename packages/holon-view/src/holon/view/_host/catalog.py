"""What a server offers a host: its tools and its views."""

import base64
import hashlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from mcp import Client, MCPError, types
from pydantic import BaseModel

from holon.view._errors import HostError
from holon.view._host.connection import Connection
from holon.view._inline.folder import as_text

Json = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    view: str | None
    visibility: list[str]
    definition: Json
    """As it was on the wire."""


@dataclass(frozen=True)
class Catalog:
    server: str
    tools: list[Tool]
    views: list[str]

    @property
    def version(self) -> str:
        return _digest([self.server, [tool.definition for tool in self.tools], self.views])


@dataclass(frozen=True)
class View:
    html: str
    mime_type: str | None
    ui: Json
    """Its `_meta.ui`."""

    @property
    def version(self) -> str:
        return _digest([self.html, self.ui])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def on_the_wire(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def read_catalog(connection: Connection) -> Catalog:
    """The server's tools and views.

    Raises:
        HostError: If the server cannot be used, or has no views.
    """
    tools = await read_tools(connection)
    listed = [resource.uri for resource in await _resources(connection)]
    views = [tool.view for tool in tools if tool.view]
    views += [uri for uri in listed if uri.startswith("ui://")]
    if not views:
        raise HostError(
            f"{connection.name} has no views: no tool has _meta.ui.resourceUri, "
            "and no resource is ui://"
        )
    title = await connection.ask(_title)
    return Catalog(title or connection.name, tools, [*dict.fromkeys(views)])


async def read_tools(connection: Connection) -> list[Tool]:
    tools = []
    for tool in await _listed(connection, Client.list_tools, "tools", "name"):
        ui = _ui(tool)
        # The flat key is from before the specification, and hosts still read it.
        view = ui.get("resourceUri") or (tool.meta or {}).get("ui/resourceUri")
        visibility = ui.get("visibility")
        tools.append(
            Tool(
                tool.name,
                view if isinstance(view, str) else None,
                visibility if isinstance(visibility, list) else ["model", "app"],
                on_the_wire(tool),
            )
        )
    return tools


async def read_view(connection: Connection, uri: str) -> View:
    """A view as the server has it now.

    Raises:
        MCPError: If the server cannot give it.
    """
    result = await connection.ask(lambda client: client.read_resource(uri))
    if not result.contents:
        raise MCPError(types.INTERNAL_ERROR, f"{uri} has no contents")
    contents = result.contents[0]
    if isinstance(contents, types.TextResourceContents):
        html = contents.text
    else:
        try:
            html = as_text(base64.b64decode(contents.blob))
        except ValueError:
            raise MCPError(types.INTERNAL_ERROR, f"{uri} is not UTF-8 in base64") from None
    ui = _ui(contents)
    if "ui" not in (contents.meta or {}):
        ui = next((_ui(entry) for entry in await _resources(connection) if entry.uri == uri), {})
    return View(html, contents.mime_type, ui)


def _ui(item: types.Tool | types.Resource | types.ResourceContents) -> Json:
    ui = (item.meta or {}).get("ui")
    return ui if isinstance(ui, dict) else {}


async def _title(client: Client) -> str | None:
    info = client.server_info
    return (info.title or info.name) if info else None


async def _resources(connection: Connection) -> list[types.Resource]:
    return await _listed(connection, Client.list_resources, "resources", "uri")


async def _listed(
    connection: Connection, request: Callable[..., Awaitable[Any]], field: str, key: str
) -> list[Any]:
    """Every page of a list. A server need not have the list at all."""
    items: dict[str, Any] = {}
    cursors: list[str | None] = [None]
    while True:
        try:
            page = await connection.ask(partial(request, cursor=cursors[-1]))
        except MCPError as error:
            if error.code == types.METHOD_NOT_FOUND:
                return [*items.values()]
            raise HostError(f"{connection.name} cannot list its {field}: {error}") from error
        items |= {getattr(item, key): item for item in getattr(page, field)}
        if page.next_cursor in cursors:
            return [*items.values()]
        cursors.append(page.next_cursor)
