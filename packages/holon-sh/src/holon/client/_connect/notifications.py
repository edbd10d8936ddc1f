"""What a server says unasked: its log messages, its tasks' progress, and resources' updates."""

import json
import logging
from collections.abc import Callable, Mapping
from typing import Any

from mcp.client import MCPMessage

from holon.client._binding.target import Target

_LEVELS = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "notice": logging.INFO,
    "warning": logging.WARNING,
    "error": logging.ERROR,
    "critical": logging.CRITICAL,
    "alert": logging.CRITICAL,
    "emergency": logging.CRITICAL,
}
# All that the 1.x SDK says of a message that it didn't expect, such as the refusal of a question
# whose call it has cancelled. No call has failed.
_EMPTY_COMPLAINT = ("mcp.server.exception_handler", "Internal Server Error")


class Notifications:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._logger = logging.getLogger(f"holon.server.{target.app}")
        self.progress: dict[str, Callable[[Mapping[str, Any]], None]] = {}
        """By token. The SDK forgets a request's token at its reply, which is when a task starts."""
        self.watchers: dict[Callable[[], None], str] = {}
        """The URI that each has subscribed to, on the 2025 protocol."""

    def wanted_level(self) -> str:
        """The protocol's name for the lowest level that the program logs."""
        lowest = self._logger.getEffectiveLevel()
        return next((name for name, level in _LEVELS.items() if level >= lowest), "emergency")

    def receive(self, message: MCPMessage[Any]) -> MCPMessage[Any] | None:
        """A `NotificationFilter`, which unlike a callback sees messages in their order."""
        self.take(message.method, message.params)
        return None if message.method == "notifications/message" else message

    def take(self, method: str, params: Mapping[str, Any]) -> None:
        if method == "notifications/message":
            self._log(params)
        elif method == "notifications/resources/updated":
            for wake, uri in self.watchers.items():
                # An update may name a part of the resource.
                if str(params.get("uri")).startswith(uri):
                    wake()
        elif method == "notifications/progress":
            report = self.progress.get(str(params.get("progressToken")))
            if report is not None:
                report(params)

    def _log(self, params: Mapping[str, Any]) -> None:
        level = _LEVELS.get(str(params.get("level")).lower(), logging.INFO)
        source, data = params.get("logger"), params.get("data")
        if (source, data) == _EMPTY_COMPLAINT:
            level = logging.DEBUG
        if self._logger.isEnabledFor(level):
            text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
            parts = filter(None, [self._target.app, source, text])
            self._logger.log(level, "%s", self._target.redact(": ".join(map(str, parts))))
