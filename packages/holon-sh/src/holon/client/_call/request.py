"""What a call sends, and how its result is read."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mcp import MCPError
from mcp.types import (
    METHOD_NOT_FOUND,
    CallToolResult,
    GetPromptResult,
    InputRequiredResult,
    InputResponses,
    ReadResourceResult,
    Resource,
)
from pydantic import BaseModel, ValidationError

from holon.client._connect.wire import Ask, Json, pages_from

logger = logging.getLogger("holon.client")

Method = Literal["tools/call", "resources/read", "resources/list", "prompts/get"]

_RESULTS: dict[Method, type[BaseModel]] = {
    "tools/call": CallToolResult,
    "resources/read": ReadResourceResult,
    "prompts/get": GetPromptResult,
}
_LISTS = {"tools/call": "content", "resources/read": "contents", "prompts/get": "messages"}


@dataclass(frozen=True)
class Round:
    """What may differ between the requests of one call."""

    meta: Json | None = None
    responses: InputResponses | None = None
    state: str | None = None

    def answers(self) -> Json:
        return {
            key: answer.model_dump(mode="json", by_alias=True, exclude_none=True)
            for key, answer in (self.responses or {}).items()
        }


@dataclass(frozen=True)
class Request:
    """What to send, already checked."""

    app: str
    method: Method
    name: str
    """The tool, the prompt or the resource's URI; or "list_resources"."""
    arguments: Json | None = None
    is_idempotent: bool = True
    headers: Mapping[str, str] = field(default_factory=dict)
    header_problem: str | None = None

    @property
    def label(self) -> str:
        return f"{self.app}.{'read_resource' if self.method == 'resources/read' else self.name}"

    def params(self, round: Round, meta: Json) -> Json:
        params = {
            "uri" if self.method == "resources/read" else "name": self.name,
            "arguments": self.arguments,
            "inputResponses": None if round.responses is None else round.answers(),
            "requestState": round.state,
            "_meta": meta,
        }
        return {key: value for key, value in params.items() if value is not None}

    def read(self, result: Json) -> Any:
        """The result, or the question, as the SDK's model. Raises `ValidationError`."""
        if result.get("resultType") == "input_required":
            return InputRequiredResult.model_validate(result, by_name=False)
        if result.get("isError", False) is None:
            del result["isError"]
        # Go writes an empty list as null.
        member = _LISTS[self.method]
        if result.get(member) is None and (member in result or "structuredContent" in result):
            result[member] = []
        return _RESULTS[self.method].model_validate(result, by_name=False)


async def list_resources(ask: Ask, label: str, meta: Json) -> list[Resource]:
    """Those on every page. A server that offers none has an empty list."""
    resources = []
    try:
        async for page in pages_from(ask, "resources/list", _meta=meta):
            for entry in page:
                try:
                    resources.append(Resource.model_validate(entry, by_name=False))
                except ValidationError:
                    logger.warning("%s: an entry breaks the protocol, and is left out", label)
    except MCPError as error:
        if error.code != METHOD_NOT_FOUND:
            raise
    return resources
