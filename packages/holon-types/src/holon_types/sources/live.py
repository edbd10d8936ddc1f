"""Contracts from running servers, over HTTP or stdio."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, cast

import anyio
from mcp import Client, MCPError
from mcp.types import METHOD_NOT_FOUND
from pydantic import ValidationError

from holon.binding import Binding
from holon.client import BindingError, ConnectFailed, RateLimited, ServerError, Unauthorized
from holon.tooling import open_client
from holon_types.contract import Contract, JsonObject
from holon_types.dependency import Command, Endpoint, describe, settings_of
from holon_types.errors import InputError, Unavailable, Unreachable

MAX_PAGES = 1000


async def read(alias: str, source: Endpoint | Command, root: Path, timeout: float) -> Contract:
    lister = _Lister()
    binding = cast(Binding, settings_of(source))
    try:
        with anyio.fail_after(timeout):
            async with open_client(
                alias, binding, root=root, middleware=[lister.keep_page]
            ) as client:
                return await lister.contract(client)
    except TimeoutError as error:
        limit = f"within {timeout:g} s (see --timeout)"
        if lister.pages > 3:
            raise Unavailable(f"{describe(source)} did not finish its lists {limit}") from error
        raise Unreachable(f"{describe(source)} did not answer {limit}") from error
    except InputError as error:
        raise Unavailable(f"{describe(source)}: {error}") from error
    except (MCPError, BindingError) as error:
        message = str(error).removeprefix(f"{alias}: ")
        if isinstance(error, Unauthorized):
            message += "; give it headers in [tool.holon.requires]"
        raise (Unreachable if _is_down(error) else Unavailable)(message) from error


def _is_down(error: Exception) -> bool:
    if isinstance(error, ConnectFailed):
        return error.status is None and not isinstance(error.__cause__, OSError)
    return isinstance(error, ServerError | RateLimited) and error.status != 501


class _Lister:
    """Takes pages as they are on the wire: the SDK refuses a whole page for one odd entry."""

    def __init__(self) -> None:
        self.pages = 0
        self._page: JsonObject = {}

    async def keep_page(self, message: Any, call_next: Any) -> JsonObject:
        result: JsonObject = await call_next(message)
        if message.method.endswith("/list"):
            self._page = result
        return result

    async def contract(self, client: Client) -> Contract:
        offers = client.server_capabilities
        body: JsonObject = {"gaps": []}
        for member, is_offered, send in (
            ("tools", True, client.list_tools),  # Some servers have tools and don't say so.
            ("prompts", offers.prompts, client.list_prompts),
            ("resources", offers.resources, client.list_resources),
            ("resourceTemplates", offers.resources, client.list_resource_templates),
        ):
            try:
                body[member] = await self._every_page(member, send) if is_offered else []
            except MCPError as error:
                if error.code == METHOD_NOT_FOUND:
                    continue
                if member == "tools":
                    raise
                body["gaps"].append(f"its {member} could not be listed (error {error.code})")
        return Contract.from_json(body, client.server_info and client.server_info.model_dump())

    async def _every_page(self, member: str, send: Any) -> list[Any]:
        entries: list[Any] = []
        cursor = None
        cursors: set[str | None] = set()
        while cursor not in cursors and len(cursors) < MAX_PAGES:
            cursors.add(cursor)
            self._page = {}
            with contextlib.suppress(ValidationError):
                await send(cursor=cursor)
            self.pages += 1
            if not isinstance(self._page.get(member), list):
                raise InputError(f'its answer has no "{member}" list')
            entries += self._page[member]
            if (cursor := self._page.get("nextCursor")) is None:
                return entries
            cursor = str(cursor)
        raise InputError(f"its list of {member} never ends (gave up after {len(cursors)} pages)")
