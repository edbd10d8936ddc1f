import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

import httpx2
from mcp.server import MCPServer, Server
from mcp.types import CreateMessageRequestParams, CreateMessageResult

from holon._signin import OAuth

_Sample = str | CreateMessageResult


class Binding(TypedDict, total=False):
    """How to reach one dependency: by `endpoint`, by `command` or as a `server` object.

    A binding with none of the three adds its keys to the next binding that matches.
    """

    endpoint: str
    """The URL of a server that speaks Streamable HTTP, or the older HTTP+SSE."""
    headers: Mapping[str, str]
    """Sent with every request."""
    auth: Literal["oauth"] | OAuth | httpx2.Auth
    """The sign-in that `holon login` stored, or its settings, or anything that signs requests."""
    http_client: Callable[[], httpx2.AsyncClient | Awaitable[httpx2.AsyncClient]]
    """Called once per call; its client is closed afterwards. Implies `reuse: False`."""

    command: str | os.PathLike[str]
    """The program of a stdio server."""
    args: Sequence[str | os.PathLike[str]]
    """The program's arguments."""
    env: Mapping[str, str]
    """Added to the few variables that the program inherits, such as `PATH` and `HOME`."""
    cwd: str | os.PathLike[str]
    """The folder that the program runs in."""

    server: MCPServer[Any] | Server[Any]
    """A server object, called in this process."""

    roots: Sequence[str | os.PathLike[str]]
    """The folders that the server may work in, as paths or `file://` URIs."""
    sampling: Callable[[CreateMessageRequestParams], _Sample | Awaitable[_Sample]]
    """Answers the server's requests to a model. A plain function runs in a thread."""

    reuse: bool
    """`False` gives every call its own connection. `True` has unknown callers share one."""
    retry_idempotent: bool
    """Trust the tools' read-only and idempotent hints, and resend such calls when they fail."""
    validate_output: bool
    """`False` takes results as they are, from a server that breaks its own output schemas."""
