"""The data in a result whose schema was learned. Learning and calling both read it here."""

import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

from holon._schema.printed import read_printed

if TYPE_CHECKING:
    from mcp.types import CallToolResult

_CODE_FENCE = re.compile(r"```\w*\r?\n(.*)\n```", re.DOTALL)
_STARTS_A_LITERAL = re.compile(r"[\[{(]|(None|True|False)\Z")
# Text that starts like this and doesn't parse is data that was cut short, and never prose.
_STARTS_DATA = re.compile(r"""[\[{]\s*["'{\[(]|\[\s*(-?\d[\d.]*\s*,|[A-Z]\w*\(\w+=)""")


def result_data(result: "CallToolResult", schema: Any, wrapper: str | None = None) -> Any:
    """Its structured content; else the data in its one text block, or a list from its several.

    `wrapper` is the key of the structured content whose string holds the data, as "result" does in
    `{"result": "[1, 2]"}`. Only the top-level `type` of `schema` is used. Prose is returned if it
    has "string". If it has "array", one block or none may be a list, since the SDK sends a list as
    a block for each item.

    Raises:
        ValueError: The result has no text, or text that holds no data.
    """
    kinds = schema.get("type", ()) if isinstance(schema, dict) else ()
    kinds = {kinds} if isinstance(kinds, str) else set(kinds)
    if (structured := result.structured_content) is not None:
        text = structured.get(wrapper) if wrapper and isinstance(structured, dict) else None
        return text_data(text, or_prose="string" in kinds) if isinstance(text, str) else structured
    is_list = kinds - {"string"} == {"array"}
    texts = [block.text for block in result.content if block.type == "text"]
    if not texts and (result.content or not is_list):
        raise ValueError("the result has neither structured content nor text")
    if len(texts) != 1:
        return [text_data(text) for text in texts]
    value = text_data(texts[0], or_prose="string" in kinds)
    is_whole = isinstance(value, list) or (isinstance(value, str) and "string" in kinds)
    return [value] if is_list and not is_whole else value


def text_data(text: str, *, or_prose: bool = False) -> Any:
    """The JSON or the Python literal that the text is, perhaps in a Markdown code fence.

    Raises:
        ValueError: It is neither, and `or_prose` is false or it is broken data.
    """
    source = text.removeprefix("\ufeff").strip()
    if fenced := _CODE_FENCE.fullmatch(source):
        source = fenced[1].strip()
    with suppress(ValueError, RecursionError):
        return json.loads(source, parse_constant=_refuse)
    if _STARTS_A_LITERAL.match(source):
        with suppress(ValueError):
            return read_printed(source)
    if or_prose and not _STARTS_DATA.match(source):
        return text
    start = text if len(text) <= 60 else f"{text[:60]}..."
    raise ValueError(f"the result's text is not JSON: {start!r} (nor is it a Python literal)")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
