"""A server that is a child process."""

import contextlib
import shutil
from collections.abc import AsyncIterator, Sequence

import anyio
from anyio.abc import Process

from halo_format import HaloError
from halo_format.proxy._lines import Message, messages_in

_SECONDS_TO_END = 2
_PIPE_ERRORS = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


class Child:
    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._stdin = process.stdin
        self._stdout = process.stdout
        self._turn = anyio.Lock(fast_acquire=True)

    async def send(self, message: Message) -> None:
        # The end of the child's output is what reports its death.
        with contextlib.suppress(*_PIPE_ERRORS):
            async with self._turn:
                await self._stdin.send(message.line + b"\n")

    def messages(self) -> AsyncIterator[Message]:
        return messages_in(self._stdout)

    async def finish(self) -> None:
        with contextlib.suppress(*_PIPE_ERRORS):
            await self._stdin.aclose()

    async def status(self) -> int:
        await self._wait()
        code = self._process.returncode
        return 1 if code is None or code < 0 else code

    async def stop(self) -> None:
        await self.finish()
        for signal in (self._process.terminate, self._process.kill):
            if self._process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    signal()
                await self._wait()
        # Closing waits for the pipes, which a grandchild may hold open.
        with anyio.move_on_after(_SECONDS_TO_END):
            await self._process.aclose()

    async def _wait(self) -> None:
        # `Process.wait` also waits until all the output has been read, and it may never be.
        with anyio.move_on_after(_SECONDS_TO_END):
            while self._process.returncode is None:
                await anyio.sleep(0.005)


@contextlib.asynccontextmanager
async def start(command: Sequence[str]) -> AsyncIterator[Child]:
    """The child has our environment, standard error and process group, as if the host ran it.

    Raises:
        HaloError: The command cannot be started.
    """
    # On Windows only `which` finds `npx.cmd` from `npx`.
    program = shutil.which(command[0]) or command[0]
    try:
        child = Child(await anyio.open_process([program, *command[1:]], stderr=None))
    except OSError as error:
        raise HaloError(f"cannot start {command[0]!r}: {error.strerror}") from error
    try:
        yield child
    finally:
        with anyio.CancelScope(shield=True):
            await child.stop()
