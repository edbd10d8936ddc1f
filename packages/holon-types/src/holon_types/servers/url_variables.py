"""When `<ALIAS>_MCP_URL` and its token apply: not to a server that the command line names."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator

from holon.tooling import variable_prefix
from holon_types.model.dependency import Source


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


def token_variable(alias: str) -> str | None:
    """`<ALIAS>_MCP_TOKEN`, if it is set."""
    name = f"{variable_prefix(alias)}_MCP_TOKEN"
    return name if os.environ.get(name, "").strip() else None
