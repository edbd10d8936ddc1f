"""MCP's content blocks in the Messages API's form."""

from collections.abc import Callable
from typing import Any

from halo_format.tooling import as_text

Block = dict[str, Any]

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def for_messages_api(block: Block, show: Callable[[Any], str]) -> list[Block]:
    """What the API cannot carry, such as audio, goes through `show`, and so is not lost."""
    kind = block["type"]
    if kind == "text":
        kept: Block = {key: block[key] for key in ("cache_control", "citations") if key in block}
        # The API refuses a text block that is blank.
        return [{**text_block(block["text"]), **kept}] if block["text"].strip() else []
    if "source" in block or kind == "tool_reference":
        return [block]
    holder = block.get("resource", block)
    media_type = holder.get("mimeType", holder.get("mime_type"))
    data = holder.get("data", holder.get("blob"))
    source = {"type": "base64", "media_type": media_type, "data": data}
    if data and media_type in _IMAGE_TYPES:
        return [{"type": "image", "source": source}]
    if data and media_type == "application/pdf":
        return [{"type": "document", "source": source}]
    return [text_block(show(block))]


def flagged_as_error(content: str | list[Block]) -> dict[str, Any]:
    """The fields of a `tool_result` for a call that failed.

    Under `is_error` the API takes only text, and not none. An image of what went wrong is worth
    more than the flag, so beside one the failure is told in words.
    """
    if isinstance(content, list) and any(block["type"] != "text" for block in content):
        return {"content": [text_block("Error: the tool failed, and returned this."), *content]}
    is_empty = not (content.strip() if isinstance(content, str) else content)
    return {
        "content": "The tool failed, and gave no message." if is_empty else content,
        "is_error": True,
    }


def text_block(text: str) -> Block:
    return {"type": "text", "text": as_text(text)}
