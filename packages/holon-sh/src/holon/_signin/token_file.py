"""Where a user's tokens are kept: one private file for each server.

Format 1 is a JSON object: `version`, the `server`'s URL, and as `tokens` the string that the SDK
stores for it, which has a version of its own.
"""

import contextlib
import hashlib
import json
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from holon._signin.errors import DamagedFile, SignInError

VERSION = 1

# The lock is held only for one read and one write.
_LOCK_SECONDS = 8


def token_folder() -> Path:
    if chosen := os.environ.get("HOLON_TOKEN_DIR"):
        return Path(chosen).expanduser()
    state = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_STATE_HOME", "")
    # A relative path would put the tokens in the project.
    if not os.path.isabs(state):
        state = os.path.expanduser("~/.local/state")
    if not os.path.isabs(state):
        raise SignInError("there is no home folder to keep tokens in; set HOLON_TOKEN_DIR")
    return Path(state, "holon", "tokens")


def normal_url(url: str) -> str:
    """One spelling for URLs that differ only in case or in naming the default port."""
    parts = urlsplit(url.strip())
    user, at, host = parts.netloc.rpartition("@")
    host = host.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return parts._replace(netloc=user + at + host).geturl()


class TokenFile:
    """One server's file. Every method raises `SignInError` if it can't be used."""

    def __init__(self, url: str) -> None:
        self._url = normal_url(url)
        host = re.sub(r"[^a-z0-9.]+", "-", urlsplit(self._url).hostname or "")[:64]
        self._name = f"{host}-{hashlib.sha256(self._url.encode()).hexdigest()[:16]}.json"

    @property
    def path(self) -> Path:
        return token_folder() / self._name

    def exists(self) -> bool:
        return os.path.exists(self.path)

    def read(self) -> str | None:
        """The stored tokens. It takes no lock, since a write replaces the whole file at once."""
        try:
            with self.path.open("rb") as file:
                if os.name == "posix" and stat.S_IMODE(os.fstat(file.fileno()).st_mode) & 0o077:
                    with contextlib.suppress(OSError):  # It may be mounted read-only.
                        os.fchmod(file.fileno(), 0o600)
                document = json.loads(file.read())
        except FileNotFoundError:
            return None
        except OSError as error:
            raise SignInError(f"can't read {self.path}: {error.strerror}") from None
        except (ValueError, RecursionError):
            document = None
        match document:
            case {"version": int(version)} if version > VERSION:
                raise SignInError(f"a later release wrote {self.path}; upgrade holon-sh")
            case {"version": 1, "server": self._url, "tokens": str(tokens)}:
                return tokens
        raise self.damaged()

    def damaged(self) -> DamagedFile:
        return DamagedFile(f"the token file {self.path} is damaged")

    def replace(self, expected: str | None, tokens: str | None) -> bool:
        """Store `tokens`, or delete with `None`, unless the file no longer holds `expected`."""
        with self._locked():
            if self.read() != expected:
                return False
            if tokens is None:
                self.path.unlink()
            else:
                self._write({"version": VERSION, "server": self._url, "tokens": tokens})
            return True

    def delete(self) -> None:
        with self._locked():
            self.path.unlink(missing_ok=True)

    def check_writable(self) -> None:
        with self._locked(), tempfile.TemporaryFile(dir=self.path.parent):
            pass

    def _write(self, document: object) -> None:
        # Only its owner can read what `mkstemp` makes.
        descriptor, name = tempfile.mkstemp(dir=self.path.parent, prefix=".", suffix=".tmp")
        try:
            with open(descriptor, "w", encoding="utf-8") as file:
                file.write(json.dumps(document, indent=2) + "\n")
                file.flush()
                os.fsync(descriptor)  # The refresh token that this replaces may be spent.
            os.replace(name, self.path)
        finally:
            Path(name).unlink(missing_ok=True)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock

        folder = self.path.parent
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(folder / ".lock", timeout=_LOCK_SECONDS, mode=0o600):
                yield
        except OSError as error:
            reason = error.strerror or "another process holds its lock"
            raise SignInError(f"can't write tokens to {folder}: {reason}") from None
