"""A host's JSON settings on disk, saved again in the form in which they were found."""

import codecs
import json
import os
import shutil
import tempfile
from pathlib import Path

from halo_format import HaloError
from halo_format.cli._json_text import JsonText

# UTF-32's marks first, since one starts with UTF-16's.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class ConfigFile:
    """Edit `json`, then `save`. With `default`, a file that is absent starts as that text.

    Raises:
        HaloError: The file cannot be read, or is not JSON.
    """

    def __init__(self, path: str | os.PathLike[str], default: str | None = None) -> None:
        self.path = Path(path).expanduser()
        data = self._on_disk = self._read()
        if data is None:
            if default is None:
                raise HaloError(f"there is no file {self.path}")
            data = default.encode()
        self._mark = next((mark for mark in BYTE_ORDER_MARKS if data.startswith(mark)), b"")
        self._encoding = BYTE_ORDER_MARKS.get(self._mark, "utf-8")
        try:
            self.original = data.removeprefix(self._mark).decode(self._encoding)
            if not self.original.strip():
                raise HaloError(f"{self.path} is empty")
            self.json = JsonText(self.original)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise HaloError(f"{self.path} is not {self._encoding} text, on line {line}") from None
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            problem = error.msg.removesuffix(" at")
            raise HaloError(f"{self.path} is not valid JSON at {place}: {problem}") from None
        except (ValueError, RecursionError):
            raise HaloError(f"{self.path} is too deeply nested, or has too long a number") from None

    def save(self) -> None:
        """Replace the file in one step, keeping its permissions, its owner and any link to it.

        Raises:
            HaloError: It cannot be written, or has changed since it was read.
        """
        if self.json.text == self.original:
            return
        data = self._mark + self.json.text.encode(self._encoding, "backslashreplace")
        if self._read() != self._on_disk:
            raise HaloError(f"{self.path} was changed by another program just now: try again")
        try:
            _replace(self.path.resolve(), data)
        except OSError as error:
            raise HaloError(f"cannot write {self.path}: {error.strerror}") from error
        self._on_disk, self.original = data, self.json.text

    def _read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise HaloError(f"cannot read {self.path}: {error.strerror}") from error


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        # Renaming would get round a file's being read-only.
        path.open("r+b").close()
    descriptor, partial = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, partial)
            if hasattr(os, "geteuid") and os.geteuid() == 0:
                os.chown(partial, path.stat().st_uid, path.stat().st_gid)
        os.replace(partial, path)
    except BaseException:
        os.unlink(partial)
        raise
