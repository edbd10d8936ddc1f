"""The data in a result of a tool that publishes no output schema."""

import json
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from mcp.types import CallToolResult


def wants_list(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "array"


def result_data(result: "CallToolResult", *, is_list: bool = False) -> Any:
    """Its structured content; else its one text block as JSON, or a list of its several.

    The SDK sends a list as a block for each item, so only `is_list` can tell a list of one item, or
    of none, from a single value.

    Raises:
        ValueError: The result has no text, or text that is not JSON.
    """
    if result.structured_content is not None:
        return result.structured_content
    texts = [block.text for block in result.content if block.type == "text"]
    if not texts and (result.content or not is_list):
        raise ValueError("the result has neither structured content nor text")
    values = [_parse(text) for text in texts]
    is_whole = len(values) == 1 and (isinstance(values[0], list) or not is_list)
    return values[0] if is_whole else values


def _parse(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"), parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        start = text if len(text) <= 60 else f"{text[:60]}..."
        raise ValueError(f"the result's text is not JSON: {start!r}") from error


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
