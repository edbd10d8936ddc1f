"""The server's side of `hand_over.py`: the commands that are running, and a pair of pipes."""

import contextlib
import logging
import os
import re
import shlex
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from halo_format_claude._events.saved import Event
from halo_format_claude._plugin.hand_over import MAX_BYTES, REPLIES, REQUESTS

logger = logging.getLogger("halo_format")

_MOST_OPEN = 100
_MOST_LINE_BYTES = 4 * 1024 * 1024
_TRIES_TO_REPLY = 200

MapOf = Callable[[list[Event], str], str | None]
"""Gives the map of an output that came from one of these calls, or None to leave it."""


class Commands:
    """The Bash calls that have begun and not ended, by which a shell's request is recognised.

    A call that goes on in the background ends at once for the CLI, so its output is left alone.
    """

    def __init__(self, pipes: Path, map_of: MapOf) -> None:
        self._pipes, self._map_of = pipes, map_of
        self._lock = threading.Lock()
        self._open: dict[str, Event] = {}
        self._folders: set[Path] = set()

    def begin(self, call: Event) -> None:
        with self._lock:
            if not call["tool_input"].get("run_in_background"):
                self._open[call["tool_use_id"]] = call
            # A call that is refused never ends.
            if len(self._open) > _MOST_OPEN:
                del self._open[next(iter(self._open))]
            self._listen(self._pipes / Path(call["session_id"]).name)

    def end(self, call: Event) -> None:
        with self._lock:
            self._open.pop(call["tool_use_id"], None)

    def close(self) -> None:
        for folder in self._folders:
            shutil.rmtree(folder, ignore_errors=True)

    def _listen(self, folder: Path) -> None:
        if folder not in self._folders or not (folder / REQUESTS).is_fifo():
            self._folders.add(folder)
            shutil.rmtree(folder, ignore_errors=True)
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700)
            for name in (REQUESTS, REPLIES):
                os.mkfifo(folder / name, 0o600)
            threading.Thread(target=self._answer_all, args=[folder], daemon=True).start()

    def _answer_all(self, folder: Path) -> None:
        with contextlib.suppress(OSError):
            while (folder / REQUESTS).is_fifo():
                with open(folder / REQUESTS, "rb") as requests:
                    request = requests.read(MAX_BYTES + _MOST_LINE_BYTES)
                token, _, rest = request.partition(b"\0")
                try:
                    shown = self._answer(rest)
                except Exception:
                    logger.exception("Halo could not store a failing command's output")
                    shown = None
                _reply(folder / REPLIES, b"%b\0%b\0" % (token[:64], (shown or "").encode()))

    def _answer(self, request: bytes) -> str | None:
        line, size, output = request.split(b"\0", 2)
        # The CLI leaves out a first `cd` to the folder that the shell is in already.
        run = tuple(_commands_in(os.fsdecode(line)))
        with self._lock:
            calls = [
                c for c in self._open.values() if c["tool_input"]["command"].strip().endswith(run)
            ]
        if not calls or int(size) != len(output):
            return None
        return self._map_of(calls, output.decode("utf-8", "replace"))


def _commands_in(line: str) -> Iterator[str]:
    """The CLI gives the command to `eval`, as one word, among steps of its own."""
    for step in re.finditer(" && eval ", line):
        words = shlex.shlex(line[step.end() :], posix=True)
        words.whitespace_split, words.commenters = True, ""
        with contextlib.suppress(ValueError):
            if word := (words.get_token() or "").strip():
                yield word


def _reply(pipe: Path, message: bytes) -> None:
    """Gives up if the script has gone."""
    for _ in range(_TRIES_TO_REPLY):
        with contextlib.suppress(OSError):
            with open(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "wb") as replies:
                replies.write(message)
            return
        time.sleep(0.01)
