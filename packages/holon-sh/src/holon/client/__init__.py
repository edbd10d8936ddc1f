"""The options, results and errors of calls; and `connect`, for calls with nothing generated."""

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
from holon.client._ungenerated import connect, connect_sync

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
    "connect",
    "connect_sync",
]
