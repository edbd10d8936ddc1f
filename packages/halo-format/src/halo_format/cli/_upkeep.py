"""What a running proxy clears from the store: above all, results past their time."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timezone

from halo_format import HaloError, HaloSession
from halo_format.cli._output import note

_SECONDS_A_DAY = 86_400
# Making room takes a `gc`, which is slow in a full store, so it is made a tenth at a time.
_SHARE_KEPT = 0.9
_SECONDS_BETWEEN_ROUNDS = 600


@dataclass(frozen=True)
class Retention:
    """How long a session keeps its maps, and how many bytes of them."""

    days: int = 7
    max_bytes: int = 10**9

    def apply(self, session: HaloSession) -> list[str]:
        """Drop the maps that are too old, and the oldest if the rest are too large; their ids.

        The newest map is never dropped for its size, since a model may be about to read it.

        Raises:
            HaloError: The store is damaged, or could not be read or written.
        """
        maps = session.maps()
        recent = [info for info in maps if days_since(info.ts) < self.days]
        sizes = [info.size + info.text_size for info in recent]
        total, oldest = sum(sizes), 0
        room = self.max_bytes * (_SHARE_KEPT if total > self.max_bytes else 1)
        while total > room and oldest < len(recent) - 1:
            total, oldest = total - sizes[oldest], oldest + 1
        kept = {info.id for info in recent[oldest:]}
        expired = [info.id for info in maps if info.id not in kept]
        for id in expired:
            session.drop(id)
        if expired:
            session.gc()
        return expired


class Upkeep:
    """A thread that does `first`, and applies retention now, every ten minutes, and as needed."""

    def __init__(
        self, session: HaloSession, retention: Retention | None, first: Callable[[], None]
    ) -> None:
        self._session, self._retention, self._first = session, retention, first
        self._changed = threading.Condition()
        self._is_ending = False
        self._unchecked_bytes = 0
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> "Upkeep":
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        # A host that starts a process for each call would otherwise never let a round finish.
        with self._changed:
            self._is_ending = True
            self._changed.notify()
        self._thread.join()

    def received(self, size: int) -> None:
        """Count a result. Looking at every map each time would cost more than storing it."""
        with self._changed:
            self._unchecked_bytes += size
            self._changed.notify()

    def _work(self) -> None:
        attempt(self._first)
        if (retention := self._retention) is not None:
            attempt(lambda: retention.apply(self._session))
            while self._wait_for_round(retention.max_bytes / 100):
                attempt(lambda: retention.apply(self._session))

    def _wait_for_round(self, slack: float) -> bool:
        """False if the process is ending, and no round is owed."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._is_ending or self._unchecked_bytes > slack, _SECONDS_BETWEEN_ROUNDS
            )
            is_owed, self._unchecked_bytes = self._unchecked_bytes > slack, 0
            return is_owed or not self._is_ending


def last_used(session: HaloSession) -> str:
    entries = session.audit.entries()
    return entries[-1].ts if entries else ""


def days_idle(session: HaloSession) -> float:
    return days_since(last_used(session))


def days_since(timestamp: str) -> float:
    """Below zero if the time cannot be read, so that what bears it is kept."""
    with contextlib.suppress(ValueError):
        then = datetime.fromisoformat(timestamp.replace("Z", "+00:00")).astimezone()
        return (datetime.now(timezone.utc) - then).total_seconds() / _SECONDS_A_DAY
    return -1


def attempt(chore: Callable[[], object]) -> bool:
    """A chore that fails must not cost the host its server."""
    try:
        chore()
    except (HaloError, OSError) as error:
        note(f"could not look after the store: {error}")
        return False
    return True
