"""Bringing a question that a 2025 server asks mid-call to the call that caused it."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import Context, ContextVar
from typing import Any, Protocol

from mcp.client import ClientRequestContext
from mcp.types import (
    INVALID_REQUEST,
    CreateMessageRequest,
    CreateMessageRequestParams,
    ElicitRequest,
    ElicitRequestParams,
    ErrorData,
    InputRequest,
    ListRootsResult,
)

from holon.client._binding.offers import Offers


class Asked(Protocol):
    """A call in flight."""

    @property
    def can_answer(self) -> bool: ...

    async def answer_mid_call(self, request: InputRequest) -> Any: ...


current_call: ContextVar[Asked | None] = ContextVar("holon.call", default=None)


class Questions:
    """The calls in flight on one 2025 session.

    A question on a call's own HTTP response arrives in that call's context. Over stdio, HTTP+SSE
    or the session's shared stream, nothing says whose it is, so a call that can answer runs alone.
    """

    def __init__(self, offers: Offers) -> None:
        self._offers = offers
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

    def callbacks(self) -> dict[str, Any]:
        """For `mcp.Client`, which tells the server of a capability for each."""
        return {
            "elicitation_callback": self._on_question,
            "sampling_callback": None if self._offers.sampling is None else self._on_sampling,
            "list_roots_callback": None if self._offers.roots is None else self._on_roots,
        }

    async def _on_question(self, context: ClientRequestContext, params: ElicitRequestParams) -> Any:
        if current_call.get() is None:
            self.unlabelled = True
        if (call := self._asker()) is None:
            message = "The client can't answer: no single call with `elicit` is waiting"
            return ErrorData(code=INVALID_REQUEST, message=message)
        self._answering.append(call)
        try:
            return await call.answer_mid_call(ElicitRequest(params=params))
        finally:
            self._answering.remove(call)

    async def _on_sampling(
        self, context: ClientRequestContext, params: CreateMessageRequestParams
    ) -> Any:
        call = current_call.get() or (self._running[0] if len(self._running) == 1 else None)
        if call is not None and call in self._running:
            return await call.answer_mid_call(CreateMessageRequest(params=params))
        # Every call here has the same function. It must not see the first caller's context.
        return await asyncio.create_task(self._offers.sample(params), context=Context())

    async def _on_roots(self, context: ClientRequestContext) -> ListRootsResult:
        return self._offers.list_roots()

    def _asker(self) -> Asked | None:
        if (call := current_call.get()) is not None:
            return call if call in self._running else None
        free = [other for other in self._running if other not in self._answering]
        candidates = free or self._running
        return candidates[0] if len(candidates) == 1 else None

    def _admit(self) -> None:
        while self._queue:
            call, admitted = self._queue[0]
            if self._running and (call.can_answer or self._running[0].can_answer):
                return
            self._queue.popleft()
            self._running.append(call)
            admitted.set()
