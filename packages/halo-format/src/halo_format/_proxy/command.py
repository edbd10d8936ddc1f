"""A server that is a child process."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence

import anyio
from anyio.abc import Process

from halo_format import HaloError
from halo_format._proxy.lines import Message, messages_in

_SECONDS_TO_END = 2
_PIPE_ERRORS = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)
_WATCH = f'read _; kill -s TERM -- "-$1" && sleep {_SECONDS_TO_END} && kill -s KILL -- "-$1"'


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
        await _until(self._has_exited)
        code = self._process.returncode
        return 1 if code is None or code < 0 else code

    async def stop(self) -> None:
        """Stop the child and all that it has started, such as the server behind `sh -c`."""
        await self.finish()
        if sys.platform == "win32":
            if not self._has_exited():
                tree = ["taskkill", "/T", "/F", "/PID", str(self._process.pid)]
                await anyio.run_process(tree, check=False)
        elif self._signal_group(signal.SIGTERM):
            await _until(lambda: not self._signal_group(0))
            self._signal_group(signal.SIGKILL)
        await _until(self._has_exited)
        # Closing waits for the pipes, which a process that has left the group may hold open.
        with anyio.move_on_after(_SECONDS_TO_END):
            await self._process.aclose()

    def _has_exited(self) -> bool:
        # `Process.wait` also waits until all the output has been read, and it may never be.
        return self._process.returncode is not None

    def _signal_group(self, number: int) -> bool:
        """Whether any process was there to get it."""
        try:
            os.killpg(self._process.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True


@contextlib.asynccontextmanager
async def start(command: Sequence[str], environment: Mapping[str, str]) -> AsyncIterator[Child]:
    """The child has our folder and standard error, and a process group of its own.

    Raises:
        HaloError: The command cannot be started.
    """
    # On Windows only `which` finds `npx.cmd` from `npx`.
    program = shutil.which(command[0], path=environment.get("PATH")) or command[0]
    try:
        process = await anyio.open_process(
            [program, *command[1:]], stderr=None, env=environment, start_new_session=True
        )
    except OSError as error:
        raise HaloError(f"cannot start {command[0]!r}: {error.strerror}") from error
    child = Child(process)
    with _watched(process.pid):
        try:
            yield child
        finally:
            with anyio.CancelScope(shield=True):
                await child.stop()


@contextlib.contextmanager
def _watched(group: int) -> Iterator[None]:
    """A host may kill the proxy outright. A shell then sees its input end, and stops the group."""
    if not os.path.exists("/bin/sh"):
        yield
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCH, "halo", str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


async def _until(is_done: Callable[[], bool]) -> None:
    with anyio.move_on_after(_SECONDS_TO_END):
        while not is_done():
            await anyio.sleep(0.005)
