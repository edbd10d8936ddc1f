"""The fetch tool's reply as MCP content, in which a text stays text."""

from collections.abc import Mapping
from typing import Any

from halo_format.hosts._text import as_json

_LONGEST_INLINE = 200


def reply_texts(answers: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """The answers as JSON, and then each text by itself, since code gets copied into edits."""
    texts = {ref: each["value"] for ref, each in answers.items() if _is_text(each.get("value"))}
    rest = {ref: dict(answer) for ref, answer in answers.items()}
    for ref in texts:
        del rest[ref]["value"]
        rest[ref]["text"] = "below"
    blocks = [as_json(rest)]
    for ref, text in texts.items():
        # A model is not shown where one block ends and the next begins.
        blocks += (
            [f"\n[halo] text of {as_json([ref])[1:-1]}:\n", text] if len(texts) > 1 else [text]
        )
    return blocks


def _is_text(value: object) -> bool:
    """A few words that JSON leaves as they are stay in it, and hosts refuse a blank block."""
    if not isinstance(value, str) or not value.strip():
        return False
    return len(value) > _LONGEST_INLINE or as_json([value]) != f'["{value}"]'
