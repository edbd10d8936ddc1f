"""Where the commands keep results: the data folder, and a store by its path or URL."""

import os
import re
from pathlib import Path

import platformdirs

from halo_format._errors import HaloError, StoreError
from halo_format._stores.file import FileStore
from halo_format._stores.memory import MemoryStore
from halo_format._stores.redis import RedisStore
from halo_format._stores.sqlite import SQLiteStore
from halo_format._stores.url import local_path, open_store

AnyStore = MemoryStore | FileStore | SQLiteStore | RedisStore

SHARED_SESSION = "shared"
"""Where wrapped servers' results go, and what `halo serve` reads."""

VARIABLE = re.compile(r"\$\{(\w+)\}")

# Two letters at least, or `C:\halo.db` would be a URL.
_URL = re.compile(r"[A-Za-z][\w+.-]+:")


def is_store_url(location: str) -> bool:
    return _URL.match(location) is not None


def opened(location: str | None, *, create: bool = False) -> AnyStore:
    """The store that `--store` names, or the default. Only with `create` is its file made.

    Without that, a default store that is not there yet is an empty one.

    Raises:
        StoreError: It cannot be opened.
    """
    try:
        if location is None:
            is_there = create or default_store().exists()
            return SQLiteStore(default_store()) if is_there else MemoryStore()
        is_url = is_store_url(location)
        if (local := local_path(location) if is_url else location) is None:
            return open_store(location)
        path = Path(local).expanduser()
        if not create and not path.exists():
            raise StoreError(f"there is no store at {path}")
        if is_url:
            return open_store(location)
        return FileStore(path) if path.is_dir() else SQLiteStore(path)
    except (ValueError, ImportError, OSError, RuntimeError) as error:
        raise StoreError(f"cannot open the store: {error}") from error


def expanded(text: str) -> str:
    return VARIABLE.sub(lambda found: variable(found[1]), text)


def variable(name: str) -> str:
    if name not in os.environ:
        raise HaloError(f"the environment variable {name} is not set")
    return os.environ[name]


def shared_store(location: str | None) -> AnyStore:
    """A store for several processes to use. `${VAR}` in its location is expanded.

    Raises:
        HaloError: It cannot be opened, or is in memory.
    """
    store = opened(location and expanded(location), create=True)
    if isinstance(store, MemoryStore):
        raise HaloError("two processes cannot share a store in memory: give a file or Redis")
    return store


def shared_location(given: str | None) -> str:
    """The store to name in a host's settings: a location that means the same from any folder.

    Raises:
        HaloError: It is malformed, or is from `HALO_STORE` and has a password.
    """
    location = given or os.environ.get("HALO_STORE") or str(default_store())
    if "${" in location:
        return location
    try:
        path = local_path(location) if is_store_url(location) else location
    except ValueError as error:
        raise HaloError(f"cannot open the store: {error}") from error
    if path is not None:
        absolute = Path(path).expanduser().absolute()
        return absolute.as_uri() if location.lower().startswith("file:") else str(absolute)
    if not given and ("@" in location or "password=" in location):
        raise HaloError("HALO_STORE has a password: keep it out with --store '${HALO_STORE}'")
    return location


def default_store() -> Path:
    """The SQLite file that the command uses unless it is given a store."""
    return data_folder() / "halo.db"


def data_folder() -> Path:
    # On every system, since platformdirs does not heed it on Windows.
    if chosen := os.environ.get("XDG_DATA_HOME"):
        return Path(chosen, "halo")
    folder = platformdirs.user_data_path("halo", appauthor=False)
    # A container's user may have no home. A proxy then does without, as with one it cannot write.
    return folder if folder.is_absolute() else Path(os.devnull, "halo")
