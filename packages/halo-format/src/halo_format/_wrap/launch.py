"""The words with which an entry starts `halo proxy` or `halo serve`."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from halo_format._wrap.program import MODULE

Flags = dict[str, list[str]]
"""Each flag with its words, as in `{"--store": ["--store", "halo.db"]}`."""

_SWITCHES = ("--shared", "--by-reference")
_RUNNERS = ("uv", "uvx", "pipx")
_HALO = re.compile(rf"(.*[/\\])?halo(\.exe)?|{re.escape(MODULE)}", re.IGNORECASE)


@dataclass(frozen=True)
class Launch:
    program: list[str]
    verb: str
    flags: Flags
    rest: list[Any] = field(default_factory=list)
    """The words after the flags: the server's, with any `--`."""

    @classmethod
    def of(cls, entry: Any) -> "Launch | None":
        if not (isinstance(entry, dict) and isinstance(entry.get("args"), list)):
            return None
        words = [entry.get("command"), *entry["args"]]
        own = list(itertools.takewhile(lambda word: word != "--", map(str, words)))
        for at, verb in enumerate(own[1:], 1):
            if verb in ("proxy", "serve") and _HALO.fullmatch(own[at - 1]):
                flags = _flags(own[at + 1 :])
                return cls(own[:at], verb, flags, words[at + 1 + sum(map(len, flags.values())) :])
        return None

    @property
    def members(self) -> dict[str, Any]:
        """An entry's `command` and `args`."""
        args = [*self.program[1:], self.verb, *itertools.chain(*self.flags.values()), *self.rest]
        return {"command": self.program[0], "args": args}

    @property
    def was(self) -> dict[str, str]:
        notes = [note for value in self.values("--was") for note in value.split(",")]
        return {key: value for key, _, value in (note.partition("=") for note in notes)}

    @property
    def is_direct(self) -> bool:
        """Whether it runs on this machine for certain, and not through Docker, say."""
        launcher = PureWindowsPath(self.program[0]).stem
        return len(self.program) == 1 or self.program[1:] == ["-m", MODULE] or launcher in _RUNNERS

    @property
    def is_shared_proxy(self) -> bool:
        return self.verb == "proxy" and "--shared" in self.flags

    @property
    def is_wrapped(self) -> bool:
        """Whether `wrap` wrote this, and not the user."""
        if not self.is_shared_proxy or self.was:
            return self.is_shared_proxy
        # Version 0.6 gave a command no `--was`, but always a full path and these, in this order.
        marks = ["--shared", "--name", "--store"]
        paths = PurePosixPath(self.program[0]), PureWindowsPath(self.program[0])
        is_full_path = any(path.is_absolute() for path in paths)
        return is_full_path and [name for name in self.flags if name in marks] == marks

    def noting(self, notes: Iterable[str]) -> "Launch":
        """With these notes, and no others, in its `--was`."""
        was = flag("--was", ",".join(sorted(notes)) or None)
        return replace(self, flags=without(self.flags, "--was") | was)

    def values(self, name: str) -> list[str]:
        words = self.flags.get(name, [])
        return [word.removeprefix(f"{name}=") for word in words if word != name]

    def value(self, name: str, default: object) -> str:
        """The last that is given, as it is for the command."""
        return [str(default), *self.values(name)][-1]


def flag(name: str, *values: object) -> Flags:
    """The flag once for each value. One that looks like a flag is joined to it."""
    texts = [str(value) for value in values if value is not None]
    words = [w for text in texts for w in ([f"{name}={text}"] if text[:1] == "-" else [name, text])]
    return {name: words} if words else {}


def without(flags: Flags, *names: str) -> Flags:
    return {name: words for name, words in flags.items() if name not in names}


def _flags(words: list[str]) -> Flags:
    """Those before the first word that is neither a flag nor a flag's value."""
    flags: Flags = {}
    while words and words[0].startswith("--"):
        length = 1 if words[0] in _SWITCHES or "=" in words[0] else 2
        flags.setdefault(words[0].partition("=")[0], []).extend(words[:length])
        words = words[length:]
    return flags
