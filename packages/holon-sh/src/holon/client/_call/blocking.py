"""Running calls for `sync_apps`, on an event loop in a background thread."""

import asyncio
import atexit
import contextvars
import inspect
import os
import queue
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

Start = Callable[[Mapping[str, Any]], Coroutine[Any, Any, Any]]

# Windows delivers Ctrl-C only between waits.
_WAKE_SECONDS = 0.1
_CANCEL_SECONDS = 1.0
_EXIT_SECONDS = 10.0


class _Background(threading.Thread):
    def __init__(self, depth: int) -> None:
        super().__init__(name="holon-sync", daemon=True)
        self.depth = depth
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.loop = contextvars.Context().run(self._runner.get_loop)
        self.loop.set_default_executor(_ExitProofExecutor(thread_name_prefix="holon-sync"))
        self._stopped = self.loop.create_future()

    def run(self) -> None:
        # The runner's last step starts a thread, which some versions of Python refuse at exit.
        with suppress(RuntimeError), self._runner:
            while not self._stopped.done():
                # asyncio lets these two out of any task; the caller has been given them too.
                with suppress(KeyboardInterrupt, SystemExit):
                    self.loop.run_until_complete(self._stopped)

    def stop(self) -> None:
        self.loop.call_soon_threadsafe(self._stopped.set_result, None)
        self.join(_EXIT_SECONDS)


class _ExitProofExecutor(ThreadPoolExecutor):
    """At exit no thread takes work, but ending a session still has to look up its host."""

    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return super().submit(work, *args, **kwargs)
        except RuntimeError:
            done: Future[Any] = Future()
            _fulfil(done, partial(work, *args, **kwargs))
            return done


_threads: dict[int, _Background] = {}
_lock = threading.Lock()


def run_blocking(start: Start, options: Mapping[str, Any]) -> Any:
    """Run `start(options)` to its end, and meanwhile the call's plain callbacks in this thread."""
    loop = _loop()
    inbox: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
    options = dict(options)
    for name in ("elicit", "progress"):
        if (callback := options.get(name)) is not None:
            options[name] = partial(_run_in_caller, inbox, callback)
    tasks: list[asyncio.Task[Any]] = []
    ended = threading.Event()

    def begin() -> None:
        tasks.append(loop.create_task(start(options)))
        tasks[0].add_done_callback(end)

    def end(task: asyncio.Task[Any]) -> None:
        if not task.cancelled():
            task.exception()  # Marks it as seen, for a caller that was interrupted and never looks.
        ended.set()
        inbox.put(None)

    try:
        loop.call_soon_threadsafe(begin)
        while True:
            try:
                job = inbox.get(timeout=_WAKE_SECONDS)
            except queue.Empty:
                continue
            if job is None:
                break
            job()
    except BaseException:
        loop.call_soon_threadsafe(lambda: [task.cancel() for task in tasks])
        ended.wait(_CANCEL_SECONDS)
        raise
    return tasks[0].result()


async def _run_in_caller(inbox: queue.SimpleQueue[Any], callback: Any, *args: Any) -> Any:
    done: Future[Any] = Future()
    inbox.put(partial(_fulfil, done, partial(contextvars.copy_context().run, callback, *args)))
    result = await asyncio.wrap_future(done)
    return await result if inspect.isawaitable(result) else result


def _fulfil(future: Future[Any], work: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except StopIteration as error:  # An asyncio future refuses it, and would never end.
            wrapped = RuntimeError("the callback raised StopIteration")
            wrapped.__cause__ = error
            future.set_exception(wrapped)
        except Exception as error:
            future.set_exception(error)


def _loop() -> asyncio.AbstractEventLoop:
    # Code that runs on a background loop blocks it by calling `sync_apps`, and so needs another.
    current = threading.current_thread()
    depth = current.depth + 1 if isinstance(current, _Background) else 0
    with _lock:
        if depth not in _threads:
            thread = _Background(depth)
            thread.start()
            _threads[depth] = thread
        return _threads[depth].loop


@atexit.register
def _stop_all() -> None:
    for depth in sorted(_threads):
        _threads.pop(depth).stop()


def _start_afresh() -> None:
    global _lock
    _lock = threading.Lock()
    _threads.clear()  # No thread survives a fork.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
