"""A plain function in the place of a tool."""

import inspect
import json
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ContentBlock, InputRequiredResult, TextContent

from holon.client._binding.offers import Offers
from holon.client._binding.token import hide_token
from holon.client._call.request import Request, Round
from holon.client._catalog import ToolSpec
from holon.client._check.json_values import NotJson, to_json


class FunctionSender:
    """Calls the function. Its errors reach the test as they are, but for the SDK's `ToolError`."""

    fate = "it may have run"
    offers = Offers()

    def __init__(self, function: Callable[..., Any], spec: ToolSpec | None, request: Request):
        self._function = function
        self._spec = spec
        self._request = request

    async def send(self, call: object, round: Round) -> Any:
        hide_token()
        keywords = {wire: name for name, wire in self._spec.renamed.items()} if self._spec else {}
        arguments = self._request.arguments or {}
        try:
            output = self._function(**{keywords.get(k, k): v for k, v in arguments.items()})
            if inspect.isawaitable(output):
                output = await output
        except ToolError as error:
            return CallToolResult(content=_text(str(error)), is_error=True)
        return self._result(output)

    async def finish(self, patience: float) -> None:
        pass

    def _result(self, output: Any) -> CallToolResult | InputRequiredResult:
        if isinstance(output, CallToolResult | InputRequiredResult):
            return output
        if self._spec is None or self._spec.output_schema is None:
            if output is None:
                return CallToolResult(content=[])
            if isinstance(output, str):
                return CallToolResult(content=_text(output))
        try:
            data = to_json(output)
        except NotJson as error:
            problem = error.misfit.describe("the output")
            raise TypeError(f"{self._request.label}: from its fake, {problem}") from None
        return CallToolResult(content=_text(json.dumps(data)), structured_content=data)


def _text(text: str) -> list[ContentBlock]:
    return [TextContent(text=text)]
