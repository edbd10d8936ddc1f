"""Putting a map into each kind of tool output.

A built-in tool's replacement must have that tool's own shape. The CLI ignores any other without
a word, and sends the whole output.
"""

import functools
from collections.abc import Callable
from typing import Any

from halo_format.hosts import Gate
from halo_format.tooling import unwrapped

Output = dict[str, Any]
Encode = Callable[[Any], str | None]

# The CLI's own cut for an MCP result that holds an image: 25,000 tokens.
_CLI_TEXT_LIMIT = 100_000


def with_map(gate: Gate, tool: str, args: Any, response: Any, cut_to: int | None) -> Any | None:
    """The response with its bulk replaced by a map, or None to leave it alone."""
    if tool in BUILT_IN:
        if not isinstance(response, dict):
            return None
        # Not parsed, even if it is JSON: the model means to read it, and may quote it in an edit.
        encode = functools.partial(
            gate.encode, tool, args, parse=False, cut_to=cut_to, is_for_reading=True
        )
        return BUILT_IN[tool](response, encode)
    if isinstance(response, list):
        result = gate.encode_result(tool, args, {"content": response}, cut_to=cut_to)
        return result and result["content"]
    # A string is the JSON of `structuredContent`.
    return gate.encode(tool, args, unwrapped(response), cut_to=cut_to)


def within_cli_limit(response: Any) -> list[Any] | None:
    """Blocks cut as the CLI would cut them had we not lifted its limit; None if they need no cut.

    Past the hooks the CLI still bounds a result, unless it holds an image.
    """
    if not isinstance(response, list) or not all(isinstance(b, dict) for b in response):
        return None
    texts = [block["text"] for block in response if isinstance(block.get("text"), str)]
    if len(texts) == len(response) or sum(map(len, texts)) <= _CLI_TEXT_LIMIT:
        return None
    blocks, room = [], _CLI_TEXT_LIMIT
    for block in response:
        if not isinstance(block.get("text"), str):
            blocks.append(block)
        elif room > 0:
            blocks.append({**block, "text": block["text"][:room]})
            room -= len(block["text"])
    return [*blocks, {"type": "text", "text": f"[Cut after {_CLI_TEXT_LIMIT:,} characters.]"}]


def _texts(output: Output, encode: Encode, *fields: str) -> Output | None:
    maps = {
        field: shape_map
        for field in fields
        if isinstance(output.get(field), str) and (shape_map := encode(output[field]))
    }
    return {**output, **maps} if maps else None


def _bash(output: Output, encode: Encode) -> Output | None:
    # With the path still there, `stdout` is only the start, and the CLI's notice serves better.
    if output.get("isImage") or output.get("persistedOutputPath"):
        return None
    return _texts(output, encode, "stdout", "stderr")


def _read(output: Output, encode: Encode) -> Output | None:
    if output.get("type") != "text" or not isinstance(output.get("file"), dict):
        return None
    file = _texts(output["file"], encode, "content")
    if file is None:
        return None
    first, count, total = file.get("startLine", 1), file.get("numLines"), file.get("totalLines")
    if first > 1 or count != total:
        last = first + (count or 1) - 1
        file["content"] += (
            f"\nThis is lines {first}-{last} of the file's {total}; the map counts them from 1."
        )
    else:
        # The CLI still announces its cut of a long file, though we have undone it.
        file["content"] += "\nThe map holds the whole file: there is no further page to read."
    return {**output, "file": {**file, "startLine": 1, "numLines": file["content"].count("\n") + 1}}


def _search(output: Output, encode: Encode) -> Output | None:
    if output.get("content"):
        return _texts(output, encode, "content")
    names = output.get("filenames") or []
    # As lines, so that one fetch gives the list as the tool would have shown it.
    shape_map = encode("\n".join(names))
    if shape_map is None:
        return None
    if not output.get("truncated"):
        return {**output, "filenames": [shape_map]}
    # The CLI's own footer would count the map as one file.
    total = output.get("totalMatches") if output.get("countIsComplete", True) else None
    footer = f"(The map has {len(names)} of {total or 'more'} matching files. Narrow the search.)"
    return {**output, "filenames": [shape_map, footer], "truncated": False}


def _web_fetch(output: Output, encode: Encode) -> Output | None:
    return _texts(output, encode, "result")


BUILT_IN: dict[str, Callable[[Output, Encode], Output | None]] = {
    "Bash": _bash,
    "PowerShell": _bash,
    "Read": _read,
    "Grep": _search,
    "Glob": _search,
    "WebFetch": _web_fetch,
}
