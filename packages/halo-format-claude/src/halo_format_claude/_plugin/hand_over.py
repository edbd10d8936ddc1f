"""A script that a failing command's shell runs as it ends, to swap the output for a map.

No hook can replace a failed call's output, and the CLI keeps only a part of it. But until the shell
ends, all of it is in a file, which is the shell's standard output. This sends that to the plugin's
server and, only if a map comes back, writes the map in its place.

It runs with the command's rights, perhaps in a sandbox. So it uses named pipes, which need neither
a socket nor a folder that it may write in. It imports nothing of Halo's, to start quickly.
"""

import os
import signal
import sys
import time

REQUESTS, REPLIES = "requests", "replies"
MAX_BYTES = 256 * 1024 * 1024

_STDOUT = 1
_SECONDS_IN_ALL = 30
_TRIES_TO_OPEN = 20

if sys.platform != "win32":
    import fcntl

    def main(pipes: str, command_line: str) -> None:
        signal.alarm(_SECONDS_IN_ALL)
        session, path = os.environ["CLAUDE_CODE_SESSION_ID"], _output_path()
        # A command may have sent its output to a file of the user's.
        is_clis = path.split("/")[-3:-1] == [session, "tasks"] and path.endswith(".output")
        if not is_clis or os.fstat(_STDOUT).st_size > MAX_BYTES:
            return
        with open(path if sys.platform == "darwin" else "/proc/self/fd/1", "rb") as file:
            output = file.read()
        shown = _ask(os.path.join(pipes, session), os.fsencode(command_line), output)
        # Something that the command left running may have written more.
        if shown and os.fstat(_STDOUT).st_size == len(output):
            os.ftruncate(_STDOUT, 0)
            os.lseek(_STDOUT, 0, os.SEEK_SET)
            os.write(_STDOUT, shown)

    def _output_path() -> str:
        if sys.platform == "darwin":
            return os.fsdecode(fcntl.fcntl(_STDOUT, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
        return os.readlink("/proc/self/fd/1")

    def _ask(folder: str, command_line: bytes, output: bytes) -> bytes:
        """The token and the length keep a killed script's messages from being taken for ours."""
        # Commands may run side by side. The lock ends with this process.
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
        with open(_open_requests(folder), "wb") as requests:
            token = os.urandom(8).hex().encode()
            requests.write(b"%b\0%b\0%d\0%b" % (token, command_line, len(output), output))
        with open(os.path.join(folder, REPLIES), "rb") as replies:
            answered, shown, _ = replies.read().split(b"\0")
        return shown if answered == token else b""

    def _open_requests(folder: str) -> int:
        """Fails soon if no server is reading."""
        for _ in range(_TRIES_TO_OPEN):
            try:
                descriptor = os.open(os.path.join(folder, REQUESTS), os.O_WRONLY | os.O_NONBLOCK)
            except OSError:
                time.sleep(0.01)
            else:
                os.set_blocking(descriptor, True)
                return descriptor
        sys.exit()

    if __name__ == "__main__":
        main(*sys.argv[1:])
