"""One request on one connection."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mcp import ClientSession
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.inbound import mcp_param_headers, x_mcp_header_map
from mcp.types import (
    CallToolRequest,
    CallToolResult,
    GetPromptRequest,
    GetPromptResult,
    InputRequiredResult,
    InputResponses,
    PaginatedRequestParams,
    ReadResourceRequest,
    ReadResourceResult,
)
from pydantic import TypeAdapter, ValidationError

from holon.client._connect.inbound import unseal

Method = Literal["tools/call", "resources/read", "prompts/get"]

_MAX_PAGES = 100
_KINDS: dict[Method, tuple[Any, TypeAdapter[Any]]] = {
    "tools/call": (CallToolRequest, TypeAdapter(CallToolResult | InputRequiredResult)),
    "resources/read": (ReadResourceRequest, TypeAdapter(ReadResourceResult | InputRequiredResult)),
    "prompts/get": (GetPromptRequest, TypeAdapter(GetPromptResult | InputRequiredResult)),
}


@dataclass(frozen=True)
class Request:
    """What to send, already checked."""

    app: str
    method: Method
    name: str
    """The tool, the prompt or the resource's URI."""
    arguments: dict[str, Any] | None = None
    is_idempotent: bool = True
    headers: Mapping[str, str] = field(default_factory=dict)
    header_problem: str | None = None

    @property
    def label(self) -> str:
        return f"{self.app}.{'read_resource' if self.method == 'resources/read' else self.name}"


@dataclass(frozen=True)
class Round:
    """What may differ between the requests of one call."""

    meta: dict[str, Any] | None = None
    responses: InputResponses | None = None
    state: str | None = None


async def send(
    session: ClientSession, request: Request, round: Round, progress: ProgressFnT | None
) -> Any:
    """The result, or the question, that the server answers with."""
    kind, results = _KINDS[request.method]
    params: dict[str, Any] = {
        "uri" if request.method == "resources/read" else "name": request.name,
        "arguments": request.arguments,
        "inputResponses": round.responses,
        "requestState": round.state,
        "_meta": round.meta,
    }
    try:
        result = await session.send_request(
            kind(params=params), results, progress_callback=progress
        )
    except ValidationError as error:
        # The protocol reads a missing `resultType` as "complete", but the SDK refuses it.
        for problem in error.errors():
            if problem["type"] == "missing" and problem["loc"][1:] == ("resultType",):
                return unseal(results.validate_python(problem["input"], by_name=False))
        raise
    return unseal(result)


async def headers_wanted(session: ClientSession, request: Request) -> dict[str, str]:
    """The `Mcp-Param-*` headers that the server's list asks for. The session learns them too."""
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await session.list_tools(params=PaginatedRequestParams(cursor=cursor))
        for tool in page.tools:
            if tool.name == request.name:
                return mcp_param_headers(
                    x_mcp_header_map(tool.input_schema), request.arguments or {}
                )
        if (cursor := page.next_cursor) is None:
            break
    return {}
