"""The bounds on an evaluation. They count steps, so that every machine gets the same result."""

from __future__ import annotations

import time

MAX_DEPTH = 40
MAX_ITEMS = 20_000
MAX_TEXT = 2_000_000

_IDLE_STEPS = 100_000
_TOTAL_STEPS = 3_000_000
_SECONDS = 120


class Stalled(Exception):
    """Many steps have brought nothing; the call or statement responsible should be given up."""


class Exhausted(Exception):
    """The whole evaluation has taken too long."""


class Budget:
    def __init__(self) -> None:
        self.steps = 0
        self._stalls_at = _IDLE_STEPS
        self._deadline = time.thread_time() + _SECONDS

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > self._stalls_at:
            self._check_totals()
            raise Stalled

    def progress(self) -> None:
        """Something was imported or registered, so the work so far was worth it."""
        self._check_totals()
        self._stalls_at = self.steps + _IDLE_STEPS

    def is_to_blame(self, started_at: int) -> bool:
        return self.steps - started_at > _IDLE_STEPS // 2

    def _check_totals(self) -> None:
        if self.steps > _TOTAL_STEPS or time.thread_time() > self._deadline:
            raise Exhausted
