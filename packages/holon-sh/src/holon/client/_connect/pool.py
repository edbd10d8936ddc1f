"""The connections that an event loop keeps between calls, and their end with that loop."""

import asyncio
import atexit
import os
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from holon.client import _sdk
from holon.client._binding.caller import UNKNOWN
from holon.client._binding.target import AnyServer, InProcess, Target
from holon.client._connect.connection import Connection
from holon.client._connect.modes import known_mode

MAX_CONNECTIONS = 64
IDLE_SECONDS = 600.0

_EVERYONE = "every caller"
_STUCK_SECONDS = 60.0


@dataclass(eq=False)
class _Entry:
    key: tuple[AnyServer, Hashable] | None
    """`None` once no further call may be given the connection."""
    since: float
    users: int = 0


class Pool:
    """Used from its own loop only, so it needs no locks."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._entries: dict[Connection, _Entry] = {}
        self._kept: dict[tuple[AnyServer, Hashable], Connection] = {}
        self._sweeper: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

    def acquire(
        self,
        target: Target,
        caller: Hashable,
        http_client: httpx2.AsyncClient | None,
        time_left: float,
    ) -> Connection:
        """A connection for this caller, which may still be opening. Pair it with `release`."""
        server, mode = target.server, known_mode(target.server)
        if mode in MODERN_PROTOCOL_VERSIONS or isinstance(server, InProcess):
            caller = _EVERYONE
        key = (server, caller) if target.reuse and caller is not UNKNOWN else None
        connection = None if key is None else self._kept.get(key)
        if connection is not None and connection.is_closing:
            self.retire(connection)
            connection = None
        if connection is None:
            connection = Connection(target, mode, http_client, time_left, on_hung=self.retire)
            self._entries[connection] = _Entry(key, self._loop.time())
            if key is not None:
                self._kept[key] = connection
            self.hold(connection.owner)
            connection.owner.add_done_callback(lambda _, ended=connection: self.retire(ended))  # type: ignore[misc]
        self._entries[connection].users += 1
        return connection

    def release(self, connection: Connection) -> None:
        entry = self._entries[connection]
        entry.users -= 1
        now = self._loop.time()
        if connection.client is None:
            # It may go on opening for the next call, but one that hangs must not do so for ever.
            is_wanted = entry.users > 0 or connection.is_worth_waiting_for
            if not is_wanted or now - entry.since > _STUCK_SECONDS:
                self.retire(connection)
                return
        else:
            entry.since = now
        if entry.key is not None and entry.key[1] is not _EVERYONE and connection.is_stateless:
            self._share(connection, entry)
        if entry.key is None:
            self.retire(connection)
        elif len(self._kept) > MAX_CONNECTIONS:
            self._trim()
        if self._sweeper is None and self._kept:
            self._sweeper = self._loop.call_later(IDLE_SECONDS, self._sweep)

    def retire(self, connection: Connection) -> None:
        """Give the connection to no further call, and close it once its calls have ended."""
        if (entry := self._entries.get(connection)) is None:
            return
        if entry.key is not None:
            del self._kept[entry.key]
            entry.key = None
        if entry.users == 0:
            del self._entries[connection]
            connection.close()

    def hold(self, task: asyncio.Task[Any]) -> asyncio.Task[Any]:
        """Keep a task alive until it ends, and end it with the loop."""
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def shut_down(self) -> None:
        """Close everything, on a loop that has stopped but was not ended by `asyncio.run`."""
        if self._tasks and not self._loop.is_closed() and not self._loop.is_running():
            for task in self._tasks:
                task.cancel()
            ending = asyncio.gather(*self._tasks, return_exceptions=True)
            # Another loop may be running in this thread, and then ours can't.
            with suppress(RuntimeError):
                self._loop.run_until_complete(ending)
                self._loop.run_until_complete(asyncio.sleep(0))

    def _share(self, connection: Connection, entry: _Entry) -> None:
        """The probe found that this connection holds no state, so it need not stay one caller's."""
        assert entry.key is not None
        del self._kept[entry.key]
        key = (connection.server, _EVERYONE)
        entry.key = key if self._kept.setdefault(key, connection) is connection else None

    def _idle(self) -> list[Connection]:
        idle = [kept for kept in self._kept.values() if self._entries[kept].users == 0]
        return sorted(idle, key=lambda connection: self._entries[connection].since)

    def _trim(self) -> None:
        for connection in self._idle()[: len(self._kept) - MAX_CONNECTIONS]:
            self.retire(connection)

    def _sweep(self) -> None:
        self._sweeper = None
        for connection in self._idle():
            left = self._entries[connection].since + IDLE_SECONDS - self._loop.time()
            if left > 0:
                self._sweeper = self._loop.call_later(left, self._sweep)
                return
            self.retire(connection)


_pools: dict[asyncio.AbstractEventLoop, Pool] = {}


def current_pool() -> Pool:
    loop = asyncio.get_running_loop()
    if (pool := _pools.get(loop)) is None:
        for other in list(_pools):
            if other.is_closed():
                _pools.pop(other, None)
        pool = _pools[loop] = Pool(loop)
        _sdk.before_close(loop, _shut_down)
    return pool


def _shut_down(loop: asyncio.AbstractEventLoop) -> None:
    if not loop.is_running() and (pool := _pools.pop(loop, None)) is not None:
        pool.shut_down()


@atexit.register
def _shut_down_all() -> None:
    for pool in list(_pools.values()):
        pool.shut_down()


def _start_afresh() -> None:
    if _pools:
        _sdk.never_finalize(_pools.copy())
        _pools.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
