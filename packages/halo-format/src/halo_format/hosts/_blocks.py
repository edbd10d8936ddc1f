"""The fetch tool's reply as MCP content, in which a text stays text."""

from collections.abc import Mapping
from typing import Any

from halo_format.hosts._text import as_json

_LONGEST_INLINE = 200


def reply_texts(answers: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """The answers as JSON, and then each text by itself, since code gets copied into edits."""
    found = {ref: _text_in(ref, answer.get("value")) for ref, answer in answers.items()}
    texts = {ref: text for ref, text in found.items() if text is not None}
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


def _text_in(ref: str, value: object) -> str | None:
    """A few words that JSON leaves as they are stay in it, and hosts refuse a blank block."""
    is_lines = ref.lstrip().startswith("lines(") and isinstance(value, list)
    if is_lines and isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = "\n".join(value)
    if not isinstance(value, str) or not value.strip():
        return None
    is_plain = len(value) <= _LONGEST_INLINE and as_json([value]) == f'["{value}"]'
    return None if is_plain and not is_lines else value
