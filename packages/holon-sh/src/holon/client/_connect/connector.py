"""Opening one `mcp.Client`, of whichever generation the server speaks."""

import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError
from mcp.client.session import ClientRequestContext, ElicitationFnT
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import ElicitRequestParams, ElicitResult
from pydantic import ValidationError

from holon.binding import Binding
from holon.client._binding.resolve import resolve
from holon.client._binding.target import Command, Endpoint, Target
from holon.client._connect.failures import Failure, innermost, translate
from holon.client._connect.http import Exchange, HttpLink, current_exchange
from holon.client._connect.stdio import StdioLink


class Connector:
    """Connects to one target, and explains that connection's failures."""

    def __init__(
        self,
        target: Target,
        *,
        http_client: httpx2.AsyncClient | None = None,
        on_question: ElicitationFnT,
        wrap: Callable[[Any], Any] = lambda transport: transport,
        middleware: Sequence[Any] = (),
    ) -> None:
        self._target = target
        self._on_question = on_question
        self._wrap = wrap
        self._middleware = middleware
        server = target.server
        self.link: HttpLink | StdioLink | None = None
        if isinstance(server, Endpoint):
            self.link = HttpLink(server, http_client)
        elif isinstance(server, Command):
            self.link = StdioLink(target, server)

    @asynccontextmanager
    async def connect(self, mode: str) -> AsyncIterator[Client]:
        """Connect in one of the SDK's modes. Errors come out raw, perhaps in groups."""
        async with AsyncExitStack() as stack:
            try:
                client = await stack.enter_async_context(self._client(mode))
            except Exception as error:
                if (other := self._second_mode(mode, innermost(error))) is None:
                    raise
                client = await stack.enter_async_context(self._client(other))
            if isinstance(self.link, HttpLink) and self.link.probe_failure not in (None, 401, 403):
                # The SDK takes any failed probe for an old server, even a brief 503.
                await stack.aclose()
                client = await stack.enter_async_context(self._client(mode))
            yield client

    async def explain(
        self,
        error: BaseException,
        target: Target,
        label: str,
        exchange: Exchange,
        *,
        opening: bool = False,
    ) -> Failure:
        has_ended = opening or isinstance(error, ConnectionClosedError)
        link = self.link
        stderr = await link.last_words() if isinstance(link, StdioLink) and has_ended else ""
        return translate(error, target, label, exchange, opening=opening, stderr=stderr)

    def _client(self, mode: str) -> Client:
        server: Any = self._target.server
        return Client(
            server.instance.value if self.link is None else self._wrap(self.link.transport()),
            mode=mode,
            elicitation_callback=self._on_question,
            validate_tool_results=False,
            cache=None,
            middleware=self._middleware,
        )

    def _second_mode(self, mode: str, error: BaseException) -> str | None:
        if isinstance(error, ConnectionClosedError):
            # Some older stdio servers die of a method that they don't know, such as the probe.
            return "legacy" if mode == "auto" and isinstance(self.link, StdioLink) else None
        exchange = current_exchange.get()
        was_understood = exchange is None or exchange.status in (None, 200, 400, 404, 405)
        # A server that we remember as old may have been upgraded.
        was_refused = isinstance(error, MCPError) and was_understood
        return "auto" if mode == "legacy" and was_refused else None


async def _decline(context: ClientRequestContext, params: ElicitRequestParams) -> ElicitResult:
    return ElicitResult(action="decline")


@asynccontextmanager
async def open_client(
    app: str, binding: Binding, *, root: Path, middleware: Sequence[Any] = ()
) -> AsyncIterator[Client]:
    """A connection of its own, to where a call to a dependency declared so would go.

    The block's own errors pass through as they are, and never in an exception group.

    Raises:
        BindingError: The binding can't be used, or names a variable that is not set.
        MCPError: Connecting failed, or a request in the block did. A protocol error keeps its code.
    """
    # Some servers list a tool only to a client that takes questions, as the runtime does.
    target = resolve(app, {}, binding, root)
    connector = Connector(target, on_question=_decline, middleware=middleware)
    exchange = Exchange()
    opening = True
    # The SDK logs tracebacks for a reply that it can't parse, which the error already covers.
    quiet = logging.NullHandler()
    logging.getLogger("mcp").addHandler(quiet)
    mark = current_exchange.set(exchange)
    try:
        async with connector.connect("auto") as client:
            opening = False
            yield client
        return
    except Exception as group:
        error = innermost(group)
    finally:
        current_exchange.reset(mark)
        logging.getLogger("mcp").removeHandler(quiet)
    if opening or isinstance(error, MCPError | ValidationError):
        raise (await connector.explain(error, target, app, exchange, opening=opening)).error
    raise error
