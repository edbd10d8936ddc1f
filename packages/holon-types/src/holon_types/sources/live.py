"""Contracts from running servers, which are reached as a call would reach them."""

from __future__ import annotations

from pathlib import Path
from typing import cast

import anyio
from mcp import Client, MCPError
from mcp.types import METHOD_NOT_FOUND

from holon.binding import Binding
from holon.client import BindingError, ConnectFailed, RateLimited, ServerError, Unauthorized
from holon.tooling import list_pages, open_client
from holon_types.errors import InputError, Refused, Unavailable, Unreachable
from holon_types.model.contract import Contract, JsonObject
from holon_types.model.dependency import Connection, describe, settings_of


async def read(alias: str, source: Connection, root: Path, timeout: float) -> Contract:
    lister = _Lister()
    try:
        with anyio.fail_after(timeout):
            async with open_client(alias, cast(Binding, settings_of(source)), root=root) as client:
                return await lister.contract(client)
    except TimeoutError as error:
        limit = f"within {timeout:g} s (see --timeout)"
        if lister.pages > 3:
            raise Unavailable(f"{describe(source)} did not finish its lists {limit}") from error
        raise Unreachable(f"{describe(source)} did not answer {limit}") from error
    except (MCPError, BindingError) as error:
        raise _kind(error)(str(error).removeprefix(f"{alias}: ")) from error
    except (InputError, ValueError) as error:
        raise Unavailable(f"{describe(source)}: {error}") from error


def _kind(error: Exception) -> type[Unavailable]:
    if isinstance(error, Unauthorized):
        return Refused
    if isinstance(error, ConnectFailed):
        is_down = error.status is None and not isinstance(error.__cause__, OSError)
    else:
        is_down = isinstance(error, ServerError | RateLimited) and error.status != 501
    return Unreachable if is_down else Unavailable


class _Lister:
    def __init__(self) -> None:
        self.pages = 0

    async def contract(self, client: Client) -> Contract:
        offers = client.server_capabilities
        body: JsonObject = {"gaps": [], "instructions": client.instructions}
        for member, is_offered, method in (
            ("tools", True, "tools/list"),  # Some servers have tools and don't say so.
            ("prompts", offers.prompts, "prompts/list"),
            ("resources", offers.resources, "resources/list"),
            ("resourceTemplates", offers.resources, "resources/templates/list"),
        ):
            try:
                body[member] = await self._entries(client, method) if is_offered else []
            except MCPError as error:
                if error.code == METHOD_NOT_FOUND:
                    continue
                if member == "tools":
                    raise
                body["gaps"].append(f"its {member} could not be listed (error {error.code})")
        return Contract.from_json(body, client.server_info and client.server_info.model_dump())

    async def _entries(self, client: Client, method: str) -> list[object]:
        entries: list[object] = []
        async for page in list_pages(client, method):
            self.pages += 1
            entries += page
        return entries
