"""The options, results and errors of calls made through a generated `holon.apps`."""

from holon.client._errors import (
    ArgumentError,
    BindingError,
    CallFormError,
    CallTimeout,
    ConnectFailed,
    Forbidden,
    OutputError,
    RateLimited,
    ServerError,
    ToolCallError,
    Unauthorized,
)
from holon.client._options import Options, SyncOptions
from holon.client._results import InputRequired, ToolFailure, ToolResult, ToolSuccess

__all__ = [
    "ArgumentError",
    "BindingError",
    "CallFormError",
    "CallTimeout",
    "ConnectFailed",
    "Forbidden",
    "InputRequired",
    "Options",
    "OutputError",
    "RateLimited",
    "ServerError",
    "SyncOptions",
    "ToolCallError",
    "ToolFailure",
    "ToolResult",
    "ToolSuccess",
    "Unauthorized",
]
