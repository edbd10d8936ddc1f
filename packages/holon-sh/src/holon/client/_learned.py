"""The data in a result of a tool that publishes no output schema."""

import json
from typing import Any, NoReturn

from mcp.types import CallToolResult, TextContent


def result_data(result: CallToolResult) -> Any:
    """Its structured content; else its one text block as JSON, or a list of its several.

    Raises:
        ValueError: The result has no text, or text that is not JSON.
    """
    if result.structured_content is not None:
        return result.structured_content
    texts = [block.text for block in result.content if isinstance(block, TextContent)]
    if not texts:
        raise ValueError("the result has neither structured content nor text")
    values = [_parse(text) for text in texts]
    return values[0] if len(values) == 1 else values


def _parse(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"), parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        start = text if len(text) <= 60 else f"{text[:60]}..."
        raise ValueError(f"the result's text is not JSON: {start!r}") from error


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
