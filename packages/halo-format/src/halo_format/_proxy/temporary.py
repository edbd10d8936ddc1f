"""A proxy's own session, which ends with it or, if it is killed, when the next proxy starts.

Each such session has a lock, which its proxy holds and which the system frees however that ends.
"""

import contextlib
import re
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from halo_format import MemoryStore
from halo_format._proxy.upkeep import attempt, days_idle
from halo_format._stores.database import make_private_directory
from halo_format._stores.location import AnyStore, data_folder

_NAME = re.compile(r"proxy-[0-9a-f]{12}")
# For a session with no lock here: its proxy ran on another machine, or had no place for one.
_DAYS_TO_ABANDON = 7


@contextlib.contextmanager
def temporary_session(store: AnyStore) -> Iterator[str]:
    """Gives its name."""
    name = f"proxy-{uuid.uuid4().hex[:12]}"
    with contextlib.ExitStack() as stack:
        if not isinstance(store, MemoryStore):
            stack.callback(attempt, lambda: _clear(store, [name]))
            with contextlib.suppress(OSError):
                make_private_directory(_lock_of(name).parent)
                stack.enter_context(FileLock(_lock_of(name)))
        yield name


def clear_leftovers(store: AnyStore) -> None:
    """Raises HaloError or OSError."""
    names = filter(_NAME.fullmatch, store.sessions())
    _clear(store, [name for name in names if _has_ended(store, name)])
    # A proxy that was killed before it stored anything left only its lock.
    for lock in _lock_of("proxy").parent.glob("proxy-*"):
        with contextlib.suppress(OSError):
            if time.time() - lock.stat().st_mtime > _DAYS_TO_ABANDON * 86_400 and _is_free(lock):
                lock.unlink()


def _has_ended(store: AnyStore, name: str) -> bool:
    if not _lock_of(name).exists():
        return days_idle(store, name) >= _DAYS_TO_ABANDON
    return _is_free(_lock_of(name))


def _is_free(lock: Path) -> bool:
    with contextlib.suppress(Timeout), FileLock(lock, blocking=False):
        return True
    return False


def _clear(store: AnyStore, names: list[str]) -> None:
    # `gc` takes most of a second in a full store, so it runs only if it may find something.
    if used := [name for name in names if store.read_log(name, last_only=True)]:
        for name in used:
            store.drop_session(name)
        store.gc()
    for name in names:
        _lock_of(name).unlink(missing_ok=True)


def _lock_of(name: str) -> Path:
    return data_folder() / "running" / name
