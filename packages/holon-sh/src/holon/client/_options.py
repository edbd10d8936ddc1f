from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypedDict

from mcp.types import ElicitRequestParams, ElicitResult, InputResponse

DEFAULT_TIMEOUT = 300.0


class _SharedOptions(TypedDict, total=False):
    timeout: float | None
    """Seconds for the whole call, not counting time in `elicit`: 300 by default, or no limit."""
    input_responses: Mapping[str, InputResponse | Mapping[str, Any]] | None
    """Answers to an earlier result's `input_requests`, under the same keys."""
    request_state: str | None
    """That result's `request_state`, untouched."""
    meta: Mapping[str, Any] | None
    """Sent as the request's `_meta`."""


class Options(_SharedOptions, total=False):
    """The options of a call through `apps`."""

    elicit: Callable[[ElicitRequestParams], Awaitable[ElicitResult]] | None
    """Answers each question that the server asks."""
    progress: Callable[[float, float | None, str | None], Awaitable[object]] | None
    """Told the progress, the total and a message, each time the server reports."""


class SyncOptions(_SharedOptions, total=False):
    """The options of a call through `sync_apps`. Plain functions run in the calling thread."""

    elicit: Callable[[ElicitRequestParams], ElicitResult | Awaitable[ElicitResult]] | None
    """Answers each question that the server asks."""
    progress: Callable[[float, float | None, str | None], object] | None
    """Told the progress, the total and a message, each time the server reports."""


def _is_seconds(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value >= 0


def _is_mapping(value: object) -> bool:
    return isinstance(value, Mapping)


OPTIONS: dict[str, tuple[Callable[[object], bool], str]] = {
    "timeout": (_is_seconds, "a number of seconds"),
    "elicit": (callable, "a function"),
    "progress": (callable, "a function"),
    "input_responses": (_is_mapping, "a mapping"),
    "request_state": (lambda value: isinstance(value, str), "a string"),
    "meta": (_is_mapping, "a mapping"),
}
"""Each option's test, and what it wants. All of them also take `None`."""
