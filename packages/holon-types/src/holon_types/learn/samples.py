"""Saved results, as the data that a call would return."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mcp.types import CallToolResult
from pydantic import ValidationError

from holon.tooling import result_data
from holon_types.errors import InputError
from holon_types.files import about, parse_json, read_text, shown

_RESULT_KEYS = {
    *("content", "structuredContent", "isError", "resultType", "_meta"),
    *("structured_content", "is_error", "result_type", "meta"),  # As `model_dump` spells them.
}


def read_samples(files: Sequence[Path], *, is_list: bool) -> list[tuple[Path, Any]]:
    """Each sample with its file. `is_list` is whether the tool is known to return a list."""
    saved = [(file, entry) for file in files for entry in _entries(file)]
    is_list = is_list or any(_is_listing(entry) for _, entry in saved)
    samples = []
    for file, entry in saved:
        try:
            is_result = isinstance(entry, CallToolResult)
            samples.append(
                (file, result_data(entry, {"type": ["array"] * is_list}) if is_result else entry)
            )
        except ValueError as error:
            raise InputError(f"{shown(file)}: {error}") from error
    return samples


def _is_listing(entry: Any) -> bool:
    if isinstance(entry, CallToolResult):
        return entry.structured_content is None and sum(b.type == "text" for b in entry.content) > 1
    return isinstance(entry, list)


def _entries(file: Path) -> list[Any]:
    """The results or plain data in a file of JSON, or of JSON Lines."""
    text = read_text(file)
    with about(file):
        if file.suffix.lower() not in (".jsonl", ".ndjson") or not text.strip():
            return [_entry(parse_json(text))]
        entries = []
        for number, line in enumerate(text.split("\n"), 1):
            with about(f"sample {number}"):
                entries += [_entry(parse_json(line))] if line.strip() else []
        return entries


def _entry(saved: Any) -> Any:
    if isinstance(saved, dict) and saved.get("jsonrpc") == "2.0":
        if "result" not in saved:
            raise InputError("this is a JSON-RPC error, not a result")
        saved = saved["result"]
    if (result := _as_result(saved)) is None:
        return saved
    if result.is_error:
        raise InputError("this is the result of a call that failed")
    return result


def _as_result(saved: Any) -> CallToolResult | None:
    """None for data, even if it has a `content` of its own."""
    if not isinstance(saved, dict) or not saved.keys() <= _RESULT_KEYS:
        return None
    if saved.keys().isdisjoint({"content", "structuredContent", "structured_content"}):
        return None
    try:
        result = CallToolResult.model_validate({"content": [], **saved})
    except ValidationError:
        return None
    return result if all("type" in block for block in saved.get("content", ())) else None
