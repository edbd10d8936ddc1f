"""Saved results, as the data that a call would return."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mcp.types import CallToolResult
from pydantic import ValidationError

from holon.client._learned import result_data
from holon_types.errors import InputError
from holon_types.files import about, parse_json, read_text

_RESULT_KEYS = {
    *("content", "structuredContent", "isError", "resultType", "_meta"),
    *("structured_content", "is_error", "result_type", "meta"),  # As `model_dump` spells them.
}


def read_samples(file: Path) -> list[Any]:
    """The samples in a file of JSON, or of JSON Lines."""
    text = read_text(file)
    with about(file):
        if file.suffix.lower() not in (".jsonl", ".ndjson") or not text.strip():
            return [_data(parse_json(text))]
        samples = []
        for number, line in enumerate(text.split("\n"), 1):
            with about(f"sample {number}"):
                samples += [_data(parse_json(line))] if line.strip() else []
        return samples


def _data(saved: Any) -> Any:
    if isinstance(saved, dict) and saved.get("jsonrpc") == "2.0":
        if "result" not in saved:
            raise InputError("this is a JSON-RPC error, not a result")
        saved = saved["result"]
    if (result := _as_result(saved)) is None:
        return saved
    if result.is_error:
        raise InputError("this is the result of a call that failed")
    try:
        return result_data(result)
    except ValueError as error:
        raise InputError(str(error)) from error


def _as_result(saved: Any) -> CallToolResult | None:
    """None for data, even if it has a `content` of its own."""
    if not isinstance(saved, dict) or not saved.keys() <= _RESULT_KEYS:
        return None
    if not (
        saved.get("content") or saved.get("structuredContent") or saved.get("structured_content")
    ):
        return None
    try:
        result = CallToolResult.model_validate({"content": [], **saved})
    except ValidationError:
        return None
    return result if all("type" in block for block in saved.get("content", ())) else None
