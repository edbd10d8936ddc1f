"""Keeping a fork from happening in the middle of another thread's work.

A child has only the thread that forked. Whatever lock another thread held stays held for ever,
over half-made changes. So each thread holds a lock of its own during such work, and a fork first
takes them all. Threads never wait for each other on account of these.
"""

import contextlib

# Fork handlers run last to first. Logging's must follow ours, as a thread that we wait for may log.
import logging  # noqa: F401
import os
import threading
import weakref
from typing import Protocol


class _Closable(Protocol):
    def close(self) -> None: ...


_own = threading.local()
_every_thread: "weakref.WeakSet[threading.RLock]" = weakref.WeakSet()
_to_close: "weakref.WeakSet[_Closable]" = weakref.WeakSet()
_forking = threading.RLock()
_held = contextlib.ExitStack()


def no_fork() -> "threading.RLock":
    """A context manager. A fork in another thread waits until the block has ended."""
    lock: threading.RLock | None = getattr(_own, "lock", None)
    if lock is None:
        lock = _own.lock = threading.RLock()
        with _forking:
            _every_thread.add(lock)
    return lock


class ForkSafeLock:
    """A reentrant lock that no other thread holds at a fork."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        no_fork().acquire()
        try:
            self._lock.acquire()
        except BaseException:
            no_fork().release()
            raise

    def __exit__(self, *exception: object) -> None:
        self._lock.release()
        no_fork().release()


def close_before_forks(resource: _Closable) -> None:
    with no_fork():
        _to_close.add(resource)


def _prepare() -> None:
    _forking.acquire()
    for lock in list(_every_thread):
        _held.enter_context(lock)
    for resource in list(_to_close):
        resource.close()


def _resume() -> None:
    _held.close()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_prepare, after_in_parent=_resume, after_in_child=_resume)
