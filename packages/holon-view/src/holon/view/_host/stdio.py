"""A stdio server as a program: each run of it, what it wrote, and how it ended.

The SDK's own transport keeps the process to itself, and so cannot tell its exit status.
"""

import asyncio
import contextlib
import os
import signal
import sys
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp import types
from mcp.os.posix.utilities import terminate_posix_process_tree
from mcp.os.win32 import utilities as windows
from mcp.shared.message import SessionMessage

from holon.view._view import RELOAD_VARIABLE

_GRACE_SECONDS = 2
_LAST_LINES = 10
_CLOSED = (anyio.ClosedResourceError, anyio.BrokenResourceError, anyio.IncompleteRead, OSError)


@dataclass(frozen=True)
class Death:
    words: str
    lines: list[str]
    """The last that this run wrote to its stderr."""
    at: int
    """In milliseconds since 1970."""

    def __str__(self) -> str:
        if not self.lines:
            return f"{self.words}, and had written nothing"
        return "\n    ".join([f"{self.words}. The last lines that it had written:", *self.lines])


class Program:
    def __init__(self, command: list[str], log: Path) -> None:
        self.name = f"stdio:{command[0]}"
        self.started_at: int | None = None
        """When the present run first answered, if it has."""
        self.death: Death | None = None
        """Of the last run that ended by itself."""
        self._command = command
        self._log = log
        self._run_begins = 0
        self._passed_on = 0
        self._has_failed_to_start = False
        self._is_retrying = False
        log.touch()

    def note_answer(self) -> None:
        self.started_at = _now()
        self._is_retrying = False

    def new_output(self) -> str:
        """What it has written since the last call. A start that fails as before adds nothing."""
        if self._is_retrying:
            return ""
        data = self._written_since(self._passed_on)
        self._passed_on += len(data)
        return data.decode("utf-8", "replace")

    def _last_lines(self) -> list[str]:
        text = self._written_since(self._run_begins).decode("utf-8", "replace")
        return [line[:300] for line in text.rstrip().splitlines()[-_LAST_LINES:]]

    @contextlib.asynccontextmanager
    async def run(self, ended: asyncio.Event) -> AsyncIterator[Any]:
        """One run, as a transport for the SDK's client. Sets `ended` as soon as it is over."""
        has_died = False
        self._is_retrying = self._has_failed_to_start
        self._run_begins = self._log.stat().st_size
        with self._log.open("a", encoding="utf-8") as log:
            process = await _start(self._command, log)
        to_client, received = anyio.create_memory_object_stream[SessionMessage]()
        sent, from_client = anyio.create_memory_object_stream[SessionMessage]()

        async def read() -> None:
            nonlocal has_died
            await _pass_on(process, to_client)
            has_died = True
            ended.set()
            to_client.close()

        try:
            with to_client, received, sent, from_client:
                async with anyio.create_task_group() as pipes:
                    pipes.start_soon(read)
                    pipes.start_soon(_feed, process, from_client)
                    try:
                        yield received, sent
                    finally:
                        pipes.cancel_scope.cancel()
        finally:
            ended.set()
            with anyio.CancelScope(shield=True):
                status = await _stop(process)
            self._note_end(status, has_died=has_died)

    def _note_end(self, status: int | None, *, has_died: bool) -> None:
        before, self.death = self.death, None
        if has_died:
            self.death = Death(f"{self.name} {_fate(status)}", self._last_lines(), _now())
        if self._is_retrying and str(before) == str(self.death):
            self._passed_on = self._log.stat().st_size
        self._has_failed_to_start = has_died and self.started_at is None
        self._is_retrying = False
        self.started_at = None

    def _written_since(self, offset: int) -> bytes:
        with self._log.open("rb") as log:
            log.seek(offset)
            return log.read()


async def _start(command: list[str], log: TextIO) -> windows.ServerProcess:
    """In a process group or a job of its own, so that its children can be ended with it."""
    env = {**os.environ, RELOAD_VARIABLE: "1"}
    if sys.platform == "win32":
        program = windows.get_windows_executable_command(command[0])
        return await windows.create_windows_process(program, command[1:], env, log)
    return await anyio.open_process(command, env=env, stderr=log, start_new_session=True)


async def _pass_on(process: windows.ServerProcess, to: ObjectSendStream[SessionMessage]) -> None:
    """Until the server ends. A line that is no message, such as a banner, is skipped."""
    assert process.stdout
    stdout = BufferedByteReceiveStream(process.stdout)
    with contextlib.suppress(anyio.IncompleteRead, OSError):
        while True:
            data = b""
            with anyio.move_on_after(0.5) as silence:
                data = await stdout.receive_until(b"\n", sys.maxsize)
            if silence.cancelled_caught and process.returncode is not None:
                return  # A child of the server keeps the pipe open.
            line = data.decode("utf-8", "replace")
            with contextlib.suppress(ValueError, *_CLOSED):
                await to.send(SessionMessage(types.jsonrpc_message_adapter.validate_json(line)))


async def _feed(process: windows.ServerProcess, sent: ObjectReceiveStream[SessionMessage]) -> None:
    assert process.stdin
    async for each in sent:
        line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
        with contextlib.suppress(*_CLOSED):
            await process.stdin.send(f"{line}\n".encode())


async def _stop(process: windows.ServerProcess) -> int | None:
    """As the specification says: close stdin, wait, then terminate. `None` if it took that."""
    assert process.stdin and process.stdout
    with anyio.move_on_after(_GRACE_SECONDS), contextlib.suppress(*_CLOSED):
        await process.stdin.aclose()
    with anyio.move_on_after(_GRACE_SECONDS):
        while process.returncode is None:  # `wait` would also wait for whoever shares its pipes.
            await anyio.sleep(0.01)
    status = process.returncode
    if sys.platform == "win32":
        await windows.terminate_windows_process_tree(process)
    else:
        assert isinstance(process, Process)
        await terminate_posix_process_tree(process, _GRACE_SECONDS)
        with anyio.move_on_after(_GRACE_SECONDS):
            await process.aclose()
    return status


def _fate(status: int | None) -> str:
    if status is None:
        return "closed its stdout"
    if status < 0:
        return f"died of signal {-status} ({signal.strsignal(-status)})"
    return f"died with status {status}"


def _now() -> int:
    return round(time.time() * 1000)
