"""Reading the project's files, and writing ours whole or not at all."""

from __future__ import annotations

import json
import os
import shutil
import tomllib
from pathlib import Path
from typing import Any

from holon.tooling import about, decode, parse_json, read_json, read_text, shown
from holon_types.errors import InputError

__all__ = [
    "about",
    "check_version",
    "decode",
    "json_text",
    "parse_json",
    "read_json",
    "read_text",
    "read_toml",
    "shown",
    "write_bytes",
    "write_text",
]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{shown(path)}: invalid TOML: {error}") from error


def check_version(document: dict[str, Any], known: int) -> None:
    """Raises `InputError` unless the document's version is from 1 to `known`."""
    version = document.get("version")
    if type(version) is int and version > known:
        raise InputError(f"format version {version} is newer than this holon-types; upgrade it")
    if version not in range(1, known + 1):
        raise InputError(f'"version" must be {" or ".join(map(str, range(1, known + 1)))}')


def json_text(value: Any, *, sort: bool = True) -> str:
    """Sorted, one value a line, so that a change is readable in a diff."""
    text = json.dumps(value, indent=2, sort_keys=sort, ensure_ascii=False) + "\n"
    return text.encode("utf-8", "backslashreplace").decode("utf-8")  # Escapes lone surrogates.


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8"))


def write_bytes(path: Path, data: bytes) -> None:
    """Replace a file in one step. One that is right already is left alone, to keep caches warm."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    with about(path):
        if target.exists() and not target.is_file():  # A device or a pipe must not be replaced.
            target.write_bytes(data)
            return
        if target.exists() and target.read_bytes() == data:
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
