"""One call from start to end: its clock, its questions and its progress reports."""

import asyncio
import contextvars
import inspect
import logging
import math
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import anyio
from mcp import MCPError
from mcp.types import (
    INVALID_REQUEST,
    CreateMessageRequest,
    ElicitRequest,
    ElicitRequestFormParams,
    ElicitRequestParams,
    ElicitResult,
    ErrorData,
    InputRequest,
    InputRequiredResult,
    InputResponses,
)

from holon.client._binding.offers import Offers
from holon.client._call.request import Request, Round
from holon.client._connect.pool import current_pool
from holon.client._connect.questions import current_call
from holon.client._errors import CallTimeout
from holon.client._options import DEFAULT_TIMEOUT

logger = logging.getLogger("holon.client")

MAX_QUESTION_ROUNDS = 50
_POLL_SECONDS = 0.1
_CLOSE_SECONDS = 5.0
_UNWIND_SECONDS = 0.5
_REFUSAL_SECONDS = 0.25


class Sender(Protocol):
    """Takes a call's requests to a server, or to a test's fake."""

    offers: Offers

    @property
    def fate(self) -> str:
        """What has become of the call, for a timeout to tell."""

    async def send(self, call: "Call", round: Round) -> Any: ...

    async def finish(self, patience: float) -> None: ...


class Call:
    """The work runs in a task of its own, so that no cleanup can hold the caller past its time."""

    def __init__(self, request: Request, sender: Sender, options: Mapping[str, Any]) -> None:
        self._request = request
        self._sender = sender
        self._elicit = options.get("elicit")
        self._progress = options.get("progress")
        self.on_progress = None if self._progress is None else self._on_progress
        timeout = options.get("timeout", DEFAULT_TIMEOUT)
        self._timeout = math.inf if timeout is None else timeout
        try:
            self._loop = asyncio.get_running_loop()
        except RuntimeError:
            raise RuntimeError("apps runs on asyncio; anywhere else, use sync_apps") from None
        self._context = contextvars.copy_context()
        self._outcome: asyncio.Future[Any] = self._loop.create_future()
        self._callbacks: set[asyncio.Task[Any]] = set()
        self._reports: asyncio.Queue[tuple[float, float | None, str | None]] | None = None

    @property
    def can_answer(self) -> bool:
        return self._elicit is not None

    def time_left(self) -> float:
        return self._clock.left()

    async def run(self, first: Round) -> Any:
        """The final result, or a question that this call can't answer."""
        self._clock = _Clock(self._loop, self._timeout, self._time_out)
        self._worker = self._loop.create_task(self._work(first))
        try:
            return await self._outcome
        finally:
            self._clock.pause()
            tasks = (self._worker, *self._callbacks)
            if unfinished := [task for task in tasks if not task.done()]:
                for task in unfinished:
                    task.cancel()
                    current_pool().hold(task)
                with anyio.CancelScope(shield=True):
                    await asyncio.wait(unfinished, timeout=_UNWIND_SECONDS)

    async def answer_mid_call(self, request: InputRequest) -> Any:
        """Answer a 2025 server. If that fails the call ends, so the tool is never misled."""
        if not self._has_answer_to(request):
            self._end(InputRequiredResult(input_requests={"0": request}))
        elif not self._outcome.done():
            try:
                return await self._answer(request)
            except Exception as error:
                self._end(error=error)
            except asyncio.CancelledError:
                if not self._outcome.done():
                    raise
        # The cancellation goes first. A refusal lets the tool go on, and a server on the 1.x SDK
        # drops the whole session if a call is cancelled just as it finishes. The refusal is for
        # a server that ignores cancellations, so it waits until others have had time to act.
        await asyncio.wait([self._worker])
        await asyncio.sleep(_REFUSAL_SECONDS)
        return ErrorData(code=INVALID_REQUEST, message="The client did not answer")

    async def _work(self, first: Round) -> None:
        try:
            try:
                result = await self._rounds(first)
                if self._reports is not None:
                    await self._reports.join()
            finally:
                # What is known by now is not lost to a timeout while the connection closes.
                self._clock.pause()
                patience = min(_CLOSE_SECONDS, max(self.time_left(), _UNWIND_SECONDS / 2))
                await self._sender.finish(patience)
        except asyncio.CancelledError:
            self._outcome.cancel()
            raise
        except BaseException as error:
            self._end(error=error)
        else:
            self._end(result)

    async def _rounds(self, round: Round) -> Any:
        rounds = 0
        while True:
            result = await self._sender.send(self, round)
            if not isinstance(result, InputRequiredResult):
                return result
            asked = result.input_requests or {}
            if not all(map(self._has_answer_to, asked.values())):
                return result
            rounds += bool(asked)
            if rounds > MAX_QUESTION_ROUNDS:
                problem = f"the server is still asking after {MAX_QUESTION_ROUNDS} rounds"
                raise MCPError(INVALID_REQUEST, f"{self._request.label}: {problem}")
            if not asked:
                # State with no question means "not yet".
                await asyncio.sleep(_POLL_SECONDS)
            answers: InputResponses = {k: await self._answer(q) for k, q in asked.items()}
            round = Round(round.meta, answers or None, result.request_state)

    def _has_answer_to(self, request: InputRequest) -> bool:
        if isinstance(request, ElicitRequest):
            return self._elicit is not None
        offers = self._sender.offers
        offer = offers.sampling if isinstance(request, CreateMessageRequest) else offers.roots
        return offer is not None

    async def _answer(self, request: InputRequest) -> Any:
        if isinstance(request, ElicitRequest):
            return await self._ask_the_user(request.params)
        if isinstance(request, CreateMessageRequest):
            return await self._in_callers_context(self._sender.offers.sample(request.params))
        return self._sender.offers.list_roots()

    async def _ask_the_user(self, params: ElicitRequestParams) -> ElicitResult:
        self._clock.pause()
        try:
            answer = await self._in_callers_context(_settled(self._elicit, params))
        finally:
            self._clock.resume()
        if isinstance(answer, Mapping) and "action" in answer:
            answer = ElicitResult.model_validate(answer)
        if not isinstance(answer, ElicitResult):
            got = type(answer).__name__
            raise TypeError(f"{self._request.label}: elicit must return an ElicitResult, got {got}")
        return _with_defaults(answer, params)

    async def _on_progress(self, progress: float, total: float | None, message: str | None) -> None:
        self.report(progress, total, message)

    def report(self, progress: float, total: float | None, message: str | None) -> None:
        """Queue a report, so that they run in order, and the call can wait for the last."""
        if self._progress is None or self._outcome.done():
            return
        if self._reports is None:
            self._reports = asyncio.Queue()
            self._in_callers_context(self._pass_on_reports(self._reports))
        self._reports.put_nowait((progress, total, message))

    async def _pass_on_reports(self, reports: asyncio.Queue[Any]) -> None:
        while True:
            report = await reports.get()
            try:
                await _settled(self._progress, *report)
            except Exception:
                logger.exception("%s: the progress callback failed", self._request.label)
            reports.task_done()

    def _in_callers_context(self, callback: Any) -> asyncio.Task[Any]:
        context = self._context.copy()
        context.run(current_call.set, self)
        task = self._loop.create_task(callback, context=context)
        self._callbacks.add(task)
        task.add_done_callback(self._callbacks.discard)
        return task

    def _time_out(self) -> None:
        message = f"{self._request.label}: timed out after {self._timeout:g} s; {self._sender.fate}"
        self._end(error=CallTimeout(message, app=self._request.app))

    def _end(self, result: Any = None, *, error: BaseException | None = None) -> None:
        if self._outcome.done():
            return
        if error is None:
            self._outcome.set_result(result)
        else:
            self._outcome.set_exception(error)


class _Clock:
    """A budget of seconds that is spent only while nothing has paused it."""

    def __init__(
        self, loop: asyncio.AbstractEventLoop, seconds: float, on_expiry: Callable[[], None]
    ) -> None:
        self._loop = loop
        self._left = seconds
        self._on_expiry = on_expiry
        self._timer: asyncio.TimerHandle | None = None
        self._pauses = 1
        self.resume()

    def left(self) -> float:
        return self._left if self._timer is None else self._timer.when() - self._loop.time()

    def pause(self) -> None:
        self._pauses += 1
        if self._timer is not None:
            self._left = self.left()
            self._timer.cancel()
            self._timer = None

    def resume(self) -> None:
        self._pauses -= 1
        if self._pauses == 0 and self._left != math.inf:
            self._timer = self._loop.call_later(self._left, self._on_expiry)


async def _settled(callback: Any, *args: Any) -> Any:
    """What a plain or an async function gives."""
    result = callback(*args)
    return await result if inspect.isawaitable(result) else result


def _with_defaults(answer: ElicitResult, params: ElicitRequestParams) -> ElicitResult:
    """The protocol has the client fill in the fields that an accepted form leaves out."""
    if answer.action != "accept" or not isinstance(params, ElicitRequestFormParams):
        return answer
    defaults = {
        name: field["default"]
        for name, field in params.requested_schema.get("properties", {}).items()
        if isinstance(field, dict) and field.get("default") is not None
    }
    return answer.model_copy(update={"content": {**defaults, **(answer.content or {})}})
