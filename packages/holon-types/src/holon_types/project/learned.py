"""Learned output schemas: an editable file for each tool, in `holon-schemas/`."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from urllib.parse import quote

from holon_types.errors import InputError
from holon_types.files import about, check_version, json_text, read_json, write_text

VERSION = 1


def learned_path(alias: str, tool: str) -> str:
    """Relative to the project's root."""
    return f"holon-schemas/{alias}/{quote(tool, safe='', errors='backslashreplace')}.json"


def read_learned(file: Path) -> Any:
    document = read_json(file)
    with about(file):
        if not isinstance(document, dict) or not isinstance(document.get("schema"), dict | bool):
            raise InputError('must be an object with a "version" and a "schema"')
        check_version(document, VERSION)
    return document["schema"]


def write_learned(file: Path, schema: Any) -> None:
    write_text(file, json_text({"version": VERSION, "schema": schema}))
