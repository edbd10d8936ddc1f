"""Tools for the `anthropic` package's tool runner. The only module that imports that package."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, cast

from anthropic.lib.tools import (
    BetaAsyncBuiltinFunctionTool,
    BetaAsyncFunctionTool,
    BetaBuiltinFunctionTool,
    BetaFunctionTool,
    BetaFunctionToolResultType,
    ToolError,
)
from anthropic.types.beta import BetaToolUnionParam
from anyio import to_thread

from halo_format import HaloError

_SYNC = (BetaFunctionTool, BetaBuiltinFunctionTool)
_ASYNC = (BetaAsyncFunctionTool, BetaAsyncBuiltinFunctionTool)


class Halo(Protocol):
    """What the tools need of `RawHalo`."""

    @property
    def tool_def(self) -> object: ...

    def fetch(self, refs: object) -> str: ...

    def resolve(self, name: str, args: Any, *, schema: Mapping[str, Any] | None) -> Any: ...

    def tool_result(self, tool_use: object, value: object, *, is_error: bool) -> Any: ...


def wrapped(halo: Halo, tools: Iterable[Any]) -> list[Any]:
    tools = [tool.tool if isinstance(tool, _Wrapper) else tool for tool in tools]
    tools = [tool for tool in tools if not isinstance(tool, _Fetcher)]
    is_async = any(isinstance(tool, _ASYNC) for tool in tools)

    def wrap(tool: Any) -> Any:
        if isinstance(tool, _ASYNC):
            return _AsyncTool(halo, tool)
        return _Tool(halo, tool) if isinstance(tool, _SYNC) else tool

    return [*map(wrap, tools), _AsyncFetch(halo) if is_async else _Fetch(halo)]


class _Wrapper:
    def __init__(self, halo: Halo, tool: Any) -> None:
        self._halo = halo
        self.tool = tool

    def to_dict(self) -> BetaToolUnionParam:
        return cast(BetaToolUnionParam, self.tool.to_dict())

    def _arguments(self, given: object) -> Any:
        try:
            return self._halo.resolve(
                self.tool.name, given, schema=self.tool.to_dict().get("input_schema")
            )
        except HaloError as error:
            raise ToolError(str(error)) from error

    def _content(self, given: object, outcome: object) -> BetaFunctionToolResultType:
        """`outcome` is what the tool returned, or the `ToolError` that it raised."""
        # The runner doesn't tell a tool who called it, so one that code may call gets no maps.
        callers = self.tool.to_dict().get("allowed_callers") or ()
        caller = next((each for each in callers if each != "direct"), "direct")
        use = {"id": "", "name": self.tool.name, "input": given, "caller": {"type": caller}}
        error = outcome if isinstance(outcome, ToolError) else None
        result = self._halo.tool_result(
            use, error.content if error else outcome, is_error=bool(error)
        )
        if result.get("is_error"):
            raise ToolError(result["content"]) from error
        return cast(BetaFunctionToolResultType, result["content"])


class _Tool(_Wrapper, BetaBuiltinFunctionTool):
    def call(self, input: object) -> BetaFunctionToolResultType:
        arguments = self._arguments(input)
        try:
            outcome = self.tool.call(arguments)
        except ToolError as error:
            outcome = error
        return self._content(input, outcome)


class _AsyncTool(_Wrapper, BetaAsyncBuiltinFunctionTool):
    async def call(self, input: object) -> BetaFunctionToolResultType:
        arguments = await to_thread.run_sync(self._arguments, input)
        try:
            outcome = await self.tool.call(arguments)
        except ToolError as error:
            outcome = error
        return await to_thread.run_sync(self._content, input, outcome)


class _Fetcher:
    def __init__(self, halo: Halo) -> None:
        self._halo = halo

    def to_dict(self) -> BetaToolUnionParam:
        return cast(BetaToolUnionParam, self._halo.tool_def)


class _Fetch(_Fetcher, BetaBuiltinFunctionTool):
    def call(self, input: object) -> str:
        return self._halo.fetch(input)


class _AsyncFetch(_Fetcher, BetaAsyncBuiltinFunctionTool):
    async def call(self, input: object) -> str:
        return await to_thread.run_sync(self._halo.fetch, input)
