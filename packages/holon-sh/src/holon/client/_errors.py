"""What a call raises.

ToolCallError            the tool failed, or asked a question that nobody answers
ValueError
    ArgumentError        the arguments break the contract; nothing was sent
    OutputError          the result breaks the contract
    CallFormError        the call fits neither form (also a TypeError)
    BindingError         the dependency has no binding, or an unusable one
mcp.MCPError             protocol and transport
    Unauthorized         401
    Forbidden            403
    RateLimited          429
    ServerError          5xx
    ConnectFailed        no connection, so the tool did not run
    CallTimeout          `timeout` ran out
"""

from typing import Any, Literal

from mcp import MCPError
from mcp.types import CONNECTION_CLOSED, INTERNAL_ERROR, REQUEST_TIMEOUT

from holon.client._results import InputRequired, ToolFailure, ToolSuccess


class _Picklable(Exception):
    """Lets an error with keyword-only fields cross to another process, as in a worker pool."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.args), self.__dict__


def _rebuild(kind: type[Exception], args: tuple[Any, ...]) -> Exception:
    return kind.__new__(kind, *args)


class ToolCallError(_Picklable):
    """The tool reported a failure, or asked for input when the call had no `elicit`."""

    def __init__(
        self, message: str, *, app: str, tool: str, result: ToolFailure | InputRequired
    ) -> None:
        super().__init__(message)
        self.app = app
        self.tool = tool
        self.result = result
        self.code: Literal["tool_error", "input_required"] = (
            "input_required" if isinstance(result, InputRequired) else "tool_error"
        )


class _ContractError(_Picklable, ValueError):
    def __init__(
        self,
        message: str,
        *,
        app: str,
        tool: str,
        path: tuple[str | int, ...] = (),
        expected: str = "",
        suggestion: str | None = None,
    ) -> None:
        super().__init__(message)
        self.app = app
        self.tool = tool
        self.path = path
        self.expected = expected
        self.suggestion = suggestion


class ArgumentError(_ContractError):
    """The call breaks the contract, and was not sent."""


class OutputError(_ContractError):
    """The tool ran, but what it returned, kept in `result`, breaks the contract."""

    result: ToolSuccess[Any]


class CallFormError(TypeError, ValueError):
    """The call fits neither the keyword form nor the mapping form, and was not sent."""


class BindingError(ValueError):
    """The dependency has no binding, or one that can't be used."""


class DependencyError(_Picklable, MCPError):
    """The failures that the SDK lumps together."""

    _code = INTERNAL_ERROR

    def __init__(
        self,
        message: str,
        *,
        app: str = "",
        status: int | None = None,
        retry_after: float | None = None,
        code: int | None = None,
        data: Any = None,
    ) -> None:
        super().__init__(self._code if code is None else code, message, data)
        self.app = app
        self.status = status
        self.retry_after = retry_after


class Unauthorized(DependencyError):
    """The server wants credentials, or other ones (HTTP 401)."""

    _advice = ""
    """The end of the message, if that says how to give credentials. The command rewrites it."""


class Forbidden(DependencyError):
    """The credentials don't allow this call (HTTP 403)."""


class RateLimited(DependencyError):
    """The server wants fewer calls (HTTP 429); `retry_after` is its advice, in seconds."""


class ServerError(DependencyError):
    """The server, or a gateway before it, failed (HTTP 5xx). The tool may have run."""


class ConnectFailed(DependencyError):
    """No connection to an MCP server could be made, so the call was not sent."""

    _code = CONNECTION_CLOSED


class CallTimeout(DependencyError):
    """The call's `timeout` ran out, and it was cancelled. The tool may have run."""

    _code = REQUEST_TIMEOUT
