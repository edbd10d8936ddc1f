"""Calling a server with nothing generated. The runtime is imported only when it is needed."""

import os
from typing import Any, TypeAlias, Unpack

from mcp.server import MCPServer, Server

from holon.binding import Binding
from holon.client._options import DEFAULT_TIMEOUT

AnyServer: TypeAlias = "str | os.PathLike[str] | Binding | MCPServer[Any] | Server[Any]"


async def connect(
    target: AnyServer,
    /,
    *,
    alias: str | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    **binding: Unpack[Binding],
) -> Any:
    """Read a server's contract, and return what `apps.<alias>` would be: validated, but untyped.

    There is nothing to close.

    Args:
        target: A URL, `stdio:COMMAND`, a Python file to run, a binding, or a server object.
        alias: What errors, logs and `fake` call it. By default, its host or its own name.
        timeout: Seconds for connecting and listing.
        binding: More keys of its binding, such as `headers`, `auth` or `env`.

    Raises:
        BindingError: `target` or a key can't be used.
        MCPError: The server could not be reached, or could not list its tools.
    """
    from holon.client._live import Unlisted

    server = Unlisted(target, alias, binding)
    return server.as_app(await server.listing(timeout).run(), is_sync=False)


def connect_sync(
    target: AnyServer,
    /,
    *,
    alias: str | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    **binding: Unpack[Binding],
) -> Any:
    """As `connect`, but it blocks, and returns what `sync_apps.<alias>` would be."""
    from holon.client._live import Unlisted

    server = Unlisted(target, alias, binding)
    return server.as_app(server.listing(timeout).run_blocking(), is_sync=True)
