"""Bringing a question that a 2025 server asks mid-call to the call that caused it."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Protocol

from mcp.client import ClientRequestContext
from mcp.types import INVALID_REQUEST, ElicitRequestParams, ElicitResult, ErrorData


class Asked(Protocol):
    """A call in flight."""

    @property
    def can_answer(self) -> bool: ...

    async def answer_mid_call(self, params: ElicitRequestParams) -> ElicitResult | ErrorData: ...


current_call: ContextVar[Asked | None] = ContextVar("holon.call", default=None)


class Questions:
    """The calls in flight on one 2025 session.

    A question on a call's own HTTP response arrives in that call's context. Over stdio, HTTP+SSE
    or the session's shared stream, nothing says whose it is, so a call that can answer runs alone.
    """

    def __init__(self) -> None:
        self.unlabelled = False
        self._running: list[Asked] = []
        self._queue: deque[tuple[Asked, asyncio.Event]] = deque()
        self._answering: list[Asked] = []

    @asynccontextmanager
    async def turn(self, call: Asked, parent: Asked | None) -> AsyncIterator[None]:
        """Wait until `call` may run. One made from its `parent`'s callback may not wait for it."""
        entry = (call, asyncio.Event())
        try:
            if not self.unlabelled or parent in self._running:
                self._running.append(call)
            else:
                self._queue.append(entry)
                self._admit()
                await entry[1].wait()
            yield
        finally:
            if call in self._running:
                self._running.remove(call)
            else:
                self._queue.remove(entry)
            self._admit()

    async def on_question(
        self, context: ClientRequestContext, params: ElicitRequestParams
    ) -> ElicitResult | ErrorData:
        call = current_call.get()
        if call is None:
            self.unlabelled = True
            free = [other for other in self._running if other not in self._answering]
            candidates = free or self._running
            call = candidates[0] if len(candidates) == 1 else None
        if call is None or call not in self._running:
            message = "The client can't answer: no single call with `elicit` is waiting"
            return ErrorData(code=INVALID_REQUEST, message=message)
        self._answering.append(call)
        try:
            return await call.answer_mid_call(params)
        finally:
            self._answering.remove(call)

    def _admit(self) -> None:
        while self._queue:
            call, admitted = self._queue[0]
            if self._running and (call.can_answer or self._running[0].can_answer):
                return
            self._queue.popleft()
            self._running.append(call)
            admitted.set()
