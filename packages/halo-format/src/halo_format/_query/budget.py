"""The time and memory that one ref may use."""

import time
from typing import Any

from halo_format._errors import LimitExceeded
from halo_format._format.survey import expanded_size
from halo_format._values.limits import MAX_NESTING
from halo_format._values.stored import Reader

MAX_SECONDS = 10.0
_BASE_BYTES = 64 * 2**20
_BYTES_PER_BYTE_READ = 8


class Budget:
    """Time is this thread's CPU time, so a busy machine or a slow store fails no query."""

    def __init__(self, reader: Reader, seconds: float) -> None:
        self._reader = reader
        self._seconds = seconds
        self._deadline = time.thread_time() + seconds
        # The wall clock is far cheaper to read, and never runs behind the thread's.
        self._next_look = time.perf_counter() + seconds
        self._built = 0
        reader.on_read = self.build

    def tick(self) -> None:
        if time.perf_counter() < self._next_look:
            return
        left = self._deadline - time.thread_time()
        if left <= 0:
            raise LimitExceeded(f"the query ran past its {self._seconds:.3g} s: ask for less")
        self._next_look = time.perf_counter() + left

    def build(self, size: int) -> None:
        """Account for this many bytes of results."""
        self._built += size
        self._check(self._built)

    def hold(self, size: int) -> None:
        """Refuse to go on if this many bytes, held for now beside the results, are too many."""
        self._check(self._built + size)

    def weigh(self, value: Any) -> int:
        """Refuse a value that is cheap to build and too large to serialise or compare."""
        size = expanded_size(value, MAX_NESTING + 20)
        self._check(size)
        return size

    def _check(self, size: int) -> None:
        self.tick()
        allowed = _BASE_BYTES + _BYTES_PER_BYTE_READ * self._reader.bytes_read
        if size > allowed:
            raise LimitExceeded(f"the query builds more than {allowed // 2**20} MiB: ask for less")
