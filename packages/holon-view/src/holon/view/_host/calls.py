"""Calling a tool with exactly the arguments that the page shows."""

import json
import re
from decimal import Decimal
from typing import Any

from mcp import types

from holon.view._errors import HostError
from holon.view._host.catalog import Json, on_the_wire
from holon.view._host.connection import Connection

# All that the SDK and fastmcp say of an exception that a tool did not mean to raise.
_HIDDEN = re.compile(r"(Error (executing|calling) tool [^\s:]+(: |$))+")


async def call(connection: Connection, name: str, text: str) -> Json:
    """The outcome of a call with the arguments in `text`, for `callTool` in `static/api.js`.

    Raises:
        HostError: If the server would get other values than `text` has, or gives no answer.
        MCPError: If that is the server's answer.
    """
    try:
        arguments = exact_arguments(text)
    except ValueError as error:
        raise HostError(f"Nothing was sent: {error}") from error
    result = await connection.ask(lambda client: client.call_tool(name, arguments))
    words = " ".join(each.text for each in result.content if isinstance(each, types.TextContent))
    return {
        "result": on_the_wire(result),
        "failure": words if result.is_error else None,
        "isHidden": bool(result.is_error and _HIDDEN.fullmatch(words)),
    }


def exact_arguments(text: str) -> Json:
    """The JSON object in `text`.

    Raises:
        ValueError: If it is none, or would not reach a server as it is written.
    """
    try:
        arguments = json.loads(text, parse_float=_same_number, object_pairs_hook=_same_members)
        # This raises for NaN, and for half of a surrogate pair.
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except (ArithmeticError, RecursionError) as error:
        raise ValueError("it is too large or too deep") from error
    if not isinstance(arguments, dict):
        raise ValueError("it is another kind of value")
    return arguments


def _same_number(text: str) -> float:
    number = float(text)
    if Decimal(repr(number)) != Decimal(text):
        raise ValueError(f"{text} is beyond a floating-point number, and would become {number}")
    return number


def _same_members(members: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for name, value in members:
        if name in found:
            raise ValueError(f"the key {name!r} is given twice")
        found[name] = value
    return found
