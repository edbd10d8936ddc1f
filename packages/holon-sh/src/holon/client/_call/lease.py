"""One call's hold on a connection."""

import asyncio
import inspect

import httpx2

from holon.client._binding.target import Endpoint, Target
from holon.client._binding.token import hide_token_from_transport
from holon.client._connect.connection import Connection
from holon.client._connect.pool import current_pool
from holon.client._errors import BindingError


class Lease:
    def __init__(self, target: Target, label: str) -> None:
        self._target = target
        self._label = label
        self._closing: list[asyncio.Task[None]] = []
        self._http_client: httpx2.AsyncClient | None = None
        self.connection: Connection | None = None

    @property
    def is_waiting_for_room(self) -> bool:
        return self.connection is not None and self.connection.is_waiting_for_room

    async def connected(self, time_left: float) -> Connection:
        """The open connection. Raises `Failure` if none can be had."""
        # A kept connection may turn out to have died since its last call.
        for is_last in (False, False, True):
            if self.connection is None:
                http_client = await self._factory_client()
                self.connection = current_pool().acquire(self._target, http_client, time_left)
            connection = self.connection
            await connection.settled()
            if not connection.is_closing:
                return connection
            self.release(for_good=True)
            if connection.client is None or is_last:
                break
        raise await connection.why_closed(self._target, self._label)

    def release(self, *, for_good: bool = False) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            if for_good:
                current_pool().retire(connection)
            current_pool().release(connection)
            if connection.is_closing and (not for_good or self._http_client is not None):
                self._closing.append(connection.owner)

    async def end(self, patience: float) -> None:
        """Give the connection back, and wait a while for what was only this call's to close."""
        self.release()
        if self._http_client is not None:
            # It closes after its connections, even if this call doesn't wait that long.
            closing = current_pool().hold(asyncio.create_task(self._close(self._http_client)))
            await asyncio.wait([closing], timeout=patience)
        elif self._closing:
            await asyncio.wait(self._closing, timeout=patience)

    async def _close(self, client: httpx2.AsyncClient) -> None:
        try:
            if self._closing:
                await asyncio.wait(self._closing)
        finally:
            await client.aclose()

    async def _factory_client(self) -> httpx2.AsyncClient | None:
        server = self._target.server
        if self._http_client is None and isinstance(server, Endpoint) and server.http_client:
            made = server.http_client()
            client = await made if inspect.isawaitable(made) else made
            where = f"{self._target.app}: its binding's 'http_client'"
            if not isinstance(client, httpx2.AsyncClient):
                got = f"{type(client).__module__}.{type(client).__name__}"
                raise BindingError(f"{where} must return an httpx2.AsyncClient, got {got}")
            if client.is_closed:
                raise BindingError(f"{where} must make a new client each time, as calls close it")
            self._http_client = client
            hide_token_from_transport(client)
            if "://" not in server.url and not client.base_url.host:
                raise BindingError(f"{where} has no base URL, so 'endpoint' must be a whole one")
        return self._http_client
