"""The host's line to the MCP server. It reconnects, since a server in development restarts."""

import asyncio
import contextlib
import os
import re
import shlex
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
from mcp import (
    Client,
    ConnectionClosedError,
    Implementation,
    MCPError,
    RequestTimeoutError,
    SessionNotFoundError,
    StdioServerParameters,
    stdio_client,
)
from mcp.client import Transport, advertise
from mcp.client.oauth import OAuthError
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer, Server
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID

from holon.view._errors import HostError
from holon.view._host.secrets import Secrets
from holon.view._host.serving import listen, origin_of, serving
from holon.view._origins import is_loopback
from holon.view._servers.fastmcp import is_fastmcp
from holon.view._view import RELOAD_VARIABLE

_Result = TypeVar("_Result")
_Reachable = str | StdioServerParameters | MCPServer[Any] | Server[Any]
_FINE = httpx2.Response(200)


@contextlib.asynccontextmanager
async def connect(
    server: object, headers: Mapping[str, str], timeout: float, auth: httpx2.Auth | None = None
) -> AsyncIterator["Connection"]:
    """A connection to a URL, a `stdio:COMMAND` or a server object. The first request opens it.

    Raises:
        TypeError: If `server` is none of those.
        HostError: If it is a string of another form.
    """
    async with contextlib.AsyncExitStack() as stack:
        if is_fastmcp(server):
            listener = stack.enter_context(listen())
            app = server.http_app(path="/mcp")  # type: ignore[attr-defined]
            await stack.enter_async_context(serving(app, listener))
            server = f"{origin_of(listener)}/mcp"
        target, name = _target(server)
        log = Path(stack.enter_context(tempfile.TemporaryDirectory()), "stderr")
        log.touch()
        connection = Connection(target, name, headers, auth, timeout, log)
        stack.push_async_callback(connection.close)
        try:
            yield connection
        except HostError as error:
            raise HostError(connection.secrets.hide(str(error))) from None


def _target(server: object) -> tuple[_Reachable, str]:
    """What to connect to, and its name in messages, which leaves out what may be a secret."""
    if isinstance(server, MCPServer | Server):
        return server, server.name
    if not isinstance(server, str):
        raise TypeError(f"server must be a URL, 'stdio:COMMAND' or a server object, got {server!r}")
    try:
        if server.startswith("stdio:"):
            line = server.removeprefix("stdio:")
            command, *args = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
            env = {**os.environ, RELOAD_VARIABLE: "1"}
            return StdioServerParameters(command=command, args=args, env=env), f"stdio:{command}"
        url = urlsplit(server)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return server, f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    except ValueError:
        pass
    shown = re.sub(r"[^/]*@|\?.*", "", server)
    raise HostError(
        f"{shown!r} is no server: write a URL such as http://127.0.0.1:8000/mcp, "
        "or a command such as 'stdio:python server.py'"
    )


class Connection:
    def __init__(
        self,
        target: _Reachable,
        name: str,
        headers: Mapping[str, str],
        auth: httpx2.Auth | None,
        timeout: float,
        log: Path,
    ) -> None:
        self.name = name
        self.secrets = Secrets()
        self.secrets.add(*headers.values())
        self._target = target
        # A token that was read from a file ends in a line break.
        self._headers = {name: value.strip() for name, value in headers.items()}
        self._auth = auth
        self._timeout = timeout
        self._log = log
        self._log_read = 0
        self._answer = _FINE
        """To the last POST. The SDK's errors leave out its status and headers."""
        self._owner: asyncio.Task[None] | None = None
        self._client: asyncio.Future[Client]
        self._closing: asyncio.Event

    async def ask(self, request: Callable[[Client], Awaitable[_Result]]) -> _Result:
        """Make a request, connecting first if need be.

        Raises:
            MCPError: If that is the server's answer.
            HostError: If there is no answer that can be used.
        """
        try:
            try:
                return await request(await self._connected())
            except SessionNotFoundError:
                # The server has restarted, and did not run the request.
                await self.close()
                return await request(await self._connected())
        except RequestTimeoutError as error:
            raise HostError(self._explain(error)) from error
        except (ConnectionClosedError, SessionNotFoundError) as error:
            await self.close()
            raise HostError(self._explain(error)) from error
        except MCPError as error:
            if self._answer.status_code in (401, 403):
                raise HostError(self._explain(error)) from error
            raise
        except (ValueError, RuntimeError, OAuthError) as error:
            raise HostError(self._explain(error)) from error

    async def close(self) -> None:
        owner, self._owner = self._owner, None
        if owner:
            self._closing.set()
            if not self._client.done():
                owner.cancel()
            await asyncio.wait([owner])

    def new_output(self) -> str:
        """What a stdio server has written to its stderr since this was last called."""
        with self._log.open("rb") as log:
            log.seek(self._log_read)
            data = log.read()
        self._log_read += len(data)
        return data.decode("utf-8", "replace")

    async def _connected(self) -> Client:
        if self._owner is None or self._owner.done():
            self._client = asyncio.get_running_loop().create_future()
            self._closing = asyncio.Event()
            self._owner = asyncio.create_task(self._own(self._client, self._closing))
        return await asyncio.shield(self._client)

    async def _own(self, opened: asyncio.Future[Client], closing: asyncio.Event) -> None:
        """Hold a client open. The SDK needs one task to both enter and leave it."""
        try:
            async with contextlib.AsyncExitStack() as stack:
                client = Client(
                    await self._transport(stack),
                    client_info=Implementation(name="holon-view", version="1"),
                    extensions=[advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})],
                    read_timeout_seconds=self._timeout,
                    validate_tool_results=False,
                    cache=None,
                )
                async with asyncio.timeout(self._timeout):
                    await stack.enter_async_context(client)
                opened.set_result(client)
                await closing.wait()
        except Exception as error:
            if not opened.done():
                opened.set_exception(HostError(self._explain(error)))
        finally:
            opened.cancel()

    async def _transport(
        self, stack: contextlib.AsyncExitStack
    ) -> Transport | MCPServer[Any] | Server[Any]:
        if isinstance(self._target, StdioServerParameters):
            log = stack.enter_context(self._log.open("a", encoding="utf-8"))
            return stdio_client(self._target, log)
        if not isinstance(self._target, str):
            return self._target
        self._answer = _FINE
        http = httpx2.AsyncClient(
            headers=self._headers,
            auth=self._auth,
            timeout=httpx2.Timeout(self._timeout, read=None),
            event_hooks={"response": [self._note_answer]},
            trust_env=not is_loopback(urlsplit(self._target).hostname or ""),
        )
        return streamable_http_client(
            self._target,
            http_client=await stack.enter_async_context(http),
            max_sse_event_size=None,  # A view is often larger than the default.
            keep_open_on_network_error=True,
        )

    async def _note_answer(self, response: httpx2.Response) -> None:
        request = response.request
        self.secrets.add(request.headers.get("authorization", ""), request.url.password)
        self.secrets.add(*request.url.params.values())
        if request.method == "POST":
            self._answer = response

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        status, said = self._answer.status_code, " ".join(str(error).split())
        is_late = isinstance(error, RequestTimeoutError | TimeoutError)
        if isinstance(error, OAuthError) or (self._auth and is_late and status in (401, 403)):
            why = f"it was not finished within {self._timeout:g} s" if is_late else said
            return f"cannot sign in to {self.name}: {why}"
        if status in (401, 403):
            return f"{self.name} {_refusal(self._answer)}"
        if is_late:
            return f"{self.name} did not answer within {self._timeout:g} s"
        if isinstance(self._target, StdioServerParameters):
            if isinstance(error, OSError):
                return f"cannot start {self.name}: {error.strerror}"
            if isinstance(error, ConnectionClosedError):
                said = self._log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
                return f"{self.name} ended" + (f": {said.strip()}" if said else " without a word")
        if isinstance(cause := error.__cause__ or error, httpx2.TransportError):
            return f"cannot reach {self.name} ({cause or type(cause).__name__}): is it running?"
        if status >= 300:
            return f"{self.name} answered HTTP {status}: is that the MCP endpoint?"
        return f"{self.name} gave no usable answer: {said[:300]}"


def _refusal(answer: httpx2.Response) -> str:
    """What a 401 or a 403 means."""
    status, challenge = f"HTTP {answer.status_code}", answer.headers.get("www-authenticate", "")
    if "authorization" not in answer.request.headers:
        return f"wants a token ({status}): pass --header 'Authorization: Bearer TOKEN'" + (
            ", or preview it with --sign-in" if "resource_metadata" in challenge else ""
        )
    if answer.status_code == 403 and (scopes := re.search(r'\bscope="([^"]+)"', challenge)):
        return f"wants a token with the scopes {scopes[1]} ({status})"
    return f"refused the token ({status})"
