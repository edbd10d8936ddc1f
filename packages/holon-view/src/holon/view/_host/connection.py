"""The host's line to the MCP server. It reconnects, since a server in development restarts."""

import asyncio
import contextlib
import os
import re
import shlex
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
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
)
from mcp.client import Transport, advertise
from mcp.client.oauth import OAuthError
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer, Server
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID

from holon.view._errors import HostError
from holon.view._host.secrets import Secrets
from holon.view._host.serving import listen, origin_of, serving
from holon.view._host.stdio import Program
from holon.view._origins import is_loopback
from holon.view._servers.fastmcp import is_fastmcp

_Result = TypeVar("_Result")
_Reachable = str | Program | MCPServer[Any] | Server[Any]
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
        log = Path(stack.enter_context(tempfile.TemporaryDirectory()), "stderr")
        connection = Connection(*_target(server, log), headers, auth, timeout)
        stack.push_async_callback(connection.close)
        try:
            yield connection
        except HostError as error:
            raise HostError(connection.secrets.hide(str(error))) from None


def _target(server: object, log: Path) -> tuple[_Reachable, str]:
    """What to connect to, and its name in messages, which leaves out what may be a secret."""
    if isinstance(server, MCPServer | Server):
        return server, server.name
    if not isinstance(server, str):
        raise TypeError(f"server must be a URL, 'stdio:COMMAND' or a server object, got {server!r}")
    try:
        if server.startswith("stdio:"):
            line = server.removeprefix("stdio:")
            command, *args = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
            program = Program([command, *args], log)
            return program, program.name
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


@dataclass
class _Session:
    """One client, from its opening to its end. The SDK needs one task to enter and leave it."""

    client: asyncio.Future[Client] = field(default_factory=asyncio.Future)
    ending: asyncio.Event = field(default_factory=asyncio.Event)
    owner: asyncio.Task[None] = field(init=False)
    fate: str | None = None
    """Why a stdio server stopped answering, once that is known."""

    async def end(self) -> None:
        if not self.ending.is_set() and not self.client.done():
            self.owner.cancel()
        self.ending.set()
        await asyncio.wait([self.owner])
        if not self.client.done():  # Its owner never began.
            self.client.set_exception(HostError("the connection was closed as it opened"))


class Connection:
    def __init__(
        self,
        target: _Reachable,
        name: str,
        headers: Mapping[str, str],
        auth: httpx2.Auth | None,
        timeout: float,
    ) -> None:
        self.name = name
        self.secrets = Secrets()
        self.secrets.add(*headers.values())
        self._target = target
        # A token that was read from a file ends in a line break.
        self._headers = {name: value.strip() for name, value in headers.items()}
        self._auth = auth
        self._timeout = timeout
        self.program = target if isinstance(target, Program) else None
        self._answer = _FINE
        """To the last POST. The SDK's errors leave out its status and headers."""
        self._session: _Session | None = None

    async def ask(self, request: Callable[[Client], Awaitable[_Result]]) -> _Result:
        """Make a request, connecting first if need be.

        Raises:
            MCPError: If that is the server's answer.
            HostError: If there is no answer that can be used.
        """
        session = await self._open()
        try:
            try:
                return await request(await asyncio.shield(session.client))
            except SessionNotFoundError:
                # The server has restarted, and did not run the request.
                await session.end()
                session = await self._open()
                return await request(await asyncio.shield(session.client))
        except RequestTimeoutError as error:
            raise HostError(self._explain(error)) from error
        except (ConnectionClosedError, SessionNotFoundError) as error:
            await session.end()
            raise HostError(session.fate or self._explain(error)) from error
        except MCPError as error:
            if self._answer.status_code in (401, 403):
                raise HostError(self._explain(error)) from error
            raise
        except (ValueError, RuntimeError, OAuthError) as error:
            raise HostError(self._explain(error)) from error

    async def close(self) -> None:
        """End the session, and a stdio server with it. The next request opens another."""
        if self._session:
            await self._session.end()

    async def _open(self) -> _Session:
        # Two runs of a server never overlap, since it may hold a port or a lock.
        while self._session and self._session.ending.is_set() and not self._session.owner.done():
            await self._session.end()
        if self._session is None or self._session.owner.done():
            self._session = _Session()
            self._session.owner = asyncio.create_task(self._own(self._session))
        return self._session

    async def _own(self, session: _Session) -> None:
        failure: Exception | None = None
        try:
            async with contextlib.AsyncExitStack() as stack:
                client = Client(
                    await self._transport(stack, session),
                    client_info=Implementation(name="holon-view", version="1"),
                    extensions=[advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})],
                    read_timeout_seconds=self._timeout,
                    validate_tool_results=False,
                    cache=None,
                )
                async with asyncio.timeout(self._timeout):
                    await stack.enter_async_context(client)
                if self.program:
                    self.program.note_answer()
                session.client.set_result(client)
                await session.ending.wait()
        except Exception as error:
            failure = error
        finally:
            session.fate = self._fate(failure)
            if not session.client.done():
                session.client.set_exception(HostError(session.fate or f"{self.name} was closed"))

    def _fate(self, failure: Exception | None) -> str | None:
        if self.program and self.program.death and not isinstance(failure, OSError):
            return str(self.program.death)
        if failure:
            return self._explain(failure)
        return f"{self.name} was restarted before it answered" if self.program else None

    async def _transport(
        self, stack: contextlib.AsyncExitStack, session: _Session
    ) -> Transport | MCPServer[Any] | Server[Any]:
        if isinstance(self._target, Program):
            return self._target.run(session.ending)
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
        if self.program and isinstance(error, OSError):
            return f"cannot start {self.name}: {error.strerror}"
        cause = error.__cause__ or error
        if isinstance(cause, httpx2.TransportError):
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
