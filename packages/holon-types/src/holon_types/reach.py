"""What the command adds to the runtime's way of reaching a server.

The runtime sends a dependency to `<ALIAS>_MCP_URL` if that is set, and advises `holon login ALIAS`.
Neither suits a server that the command line names, which may be no dependency at all.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Iterable, Iterator

from holon.tooling import variable_prefix
from holon_types.dependency import ConfigEntry, Endpoint, Source


def url_variable(alias: str) -> str | None:
    """`<ALIAS>_MCP_URL`, if it is set."""
    name = f"{variable_prefix(alias)}_MCP_URL"
    return name if os.environ.get(name, "").strip() else None


@contextlib.contextmanager
def as_named(servers: Iterable[tuple[str, Source]]) -> Iterator[None]:
    """Hide each `<ALIAS>_MCP_URL`, and its token unless that URL is the server's own."""
    hidden: dict[str, str] = {}
    for alias, source in servers:
        if name := url_variable(alias):
            hidden[name] = os.environ.pop(name)
            token = f"{variable_prefix(alias)}_MCP_TOKEN"
            if hidden[name].strip() != getattr(source, "endpoint", None) and token in os.environ:
                hidden[token] = os.environ.pop(token)
    try:
        yield
    finally:
        os.environ.update(hidden)


def with_login_by_url(error: Exception, alias: str, source: Source | None) -> str:
    """The error's message, with advice that can be followed without a project.

    The error is the runtime's, or one of the command's that the runtime's caused.
    """
    message = str(error)
    if not isinstance(source, Endpoint | ConfigEntry):
        return message
    url = "URL"  # A key may sit in an editor's file, in a query or before the host.
    if isinstance(source, Endpoint) and not re.search("[?@]", source.endpoint):
        url = shlex.quote(source.endpoint)
    # Only `Unauthorized` has advice, and importing it would load the SDK.
    if advice := getattr(error, "_advice", "") or getattr(error.__cause__, "_advice", ""):
        return (
            f"{message.removesuffix(advice)}; if it uses OAuth, run `holon login {url}`; "
            "for a token, write ALIAS=URL and set <ALIAS>_MCP_TOKEN"
        )
    return re.sub(rf"(?<=holon login ){re.escape(alias)}(?=[ `])", lambda _: url, message)
