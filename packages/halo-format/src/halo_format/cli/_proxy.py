"""`halo proxy`, `serve`, `login` and `logout`."""

import contextlib
import importlib.util
import os
import re
import sys
from argparse import Namespace
from pathlib import Path
from urllib.parse import urlsplit

from halo_format import HaloError, HaloSession, MemoryStore, SQLiteStore
from halo_format._session.session import DEFAULT_MAX_BYTES
from halo_format.cli._output import note, say
from halo_format.cli._place import (
    SHARED_SESSION,
    VARIABLE,
    AnyStore,
    chosen_store,
    data_folder,
    expanded,
    opened,
    shared_store,
    variable,
)
from halo_format.cli._temporary import TemporarySessions
from halo_format.cli._upkeep import Retention, Upkeep, attempt
from halo_format.hosts import Gate

_INSTALL_EXTRA = "install halo-format[mcp], from where you installed Halo"
_HEADER = re.compile(r"(?P<name>[\w!#$%&'*+.^`|~-]+):[ \t]*(?P<value>[ -~\t]*?)[ \t]*", re.ASCII)


def proxy(options: Namespace) -> int:
    """Put Halo in front of an MCP server, for a host that speaks stdio."""
    require_extra()
    from halo_format.proxy._command import start
    from halo_format.proxy._relay import Policy
    from halo_format.proxy._run import Connection, run

    if not options.target:
        raise HaloError("give a URL, or a command after --")
    if not options.shared and (options.keep_days, options.keep_bytes) != (None, None):
        raise HaloError("--keep-days and --keep-bytes are for a proxy that is --shared")
    connection: Connection
    if is_url(options.target[0]):
        url, headers = _url(*options.target), _headers(options)
        require_sdk()
        from halo_format.proxy._remote.endpoint import connect

        connection = connect(url, headers, _token_folder())
    elif options.header or options.env_header:
        raise HaloError("--header is for a URL; a command gets its settings from the environment")
    else:
        connection = start(options.target)

    store, exclude = _store_and_exclusions(options)
    with store, contextlib.ExitStack() as stack:
        temporary = TemporarySessions(store, chosen_store(options))
        if name := options.session or (options.shared and SHARED_SESSION):
            session = HaloSession(store, name=name)
        else:
            session = stack.enter_context(temporary.new())
        retention = _retention(options) if options.shared else None
        upkeep = stack.enter_context(Upkeep(session, retention, temporary.clear_leftovers))
        gate = Gate(
            session,
            threshold=options.threshold,
            text_threshold=options.text_threshold,
            by_reference=options.by_reference,
            server=options.name,
        )
        # The wait for the disk comes after the answer, unless the user keeps a record by name.
        sync = None
        if isinstance(store, SQLiteStore) and not options.session:
            sync = store.defer_sync()

        def on_stored(size: int) -> None:
            upkeep.received(size)
            if sync is not None:
                attempt(sync)

        return run(connection, Policy(gate, exclude, not options.shared, on_stored))


def serve(options: Namespace) -> int:
    """Be the MCP server that has halo_fetch, for all the servers that `wrap` wrapped."""
    from halo_format.proxy._serve import serve

    with shared_store(chosen_store(options)) as store:
        session = HaloSession(store, name=options.session or SHARED_SESSION)
        temporary = TemporarySessions(store, chosen_store(options))
        with Upkeep(session, _retention(options), temporary.clear_leftovers):
            serve(Gate(session, by_reference=options.by_reference))
    return 0


def login(options: Namespace) -> int:
    """Sign in to a server with OAuth now, so that its proxy need not ask."""
    require_sdk()
    from halo_format.proxy._remote.sign_in import log_in

    log_in(_url(options.url), _token_folder())
    say("Signed in.")
    return 0


def logout(options: Namespace) -> int:
    """Revoke and delete your tokens for a server."""
    require_sdk()
    from halo_format.proxy._remote.sign_in import log_out

    had_tokens = log_out(_url(options.url), _token_folder())
    say("Signed out." if had_tokens else "You were not signed in at exactly that URL.")
    return 0


def require_extra() -> None:
    if importlib.util.find_spec("anyio") is None:
        raise HaloError(f"the proxy needs the `mcp` extra: {_INSTALL_EXTRA}")


def require_sdk() -> None:
    """Only a URL needs the SDK, and importing it takes longer than all the rest of the start."""
    try:
        import mcp.client.oauth  # noqa: F401
    except ImportError as error:
        cure = _INSTALL_EXTRA
        if sys.version_info < (3, 11):
            cure = f"that needs Python 3.11, and this is 3.10. On a later Python, {cure}"
        raise HaloError(f"a URL needs mcp 2.4 or later: {cure}") from error


def _retention(options: Namespace) -> Retention:
    given = {"days": options.keep_days, "max_bytes": options.keep_bytes}
    return Retention(**{name: value for name, value in given.items() if value is not None})


def is_url(word: str) -> bool:
    """A variable may hold the start of it."""
    start = VARIABLE.match(word)
    word = os.environ.get(start[1], "") if start else word
    return word.lower().startswith(("http://", "https://"))


def header_variable(name: str) -> str:
    """Where `--env-header NAME` finds its value. Other users can list arguments, but not these."""
    return "HALO_HEADER_" + re.sub(r"[^A-Z0-9]", "_", name.upper())


def _token_folder() -> Path:
    return data_folder() / "tokens-v1"


def _url(word: str, *more: str) -> str:
    url = expanded(word)
    # No URL is quoted, since it may hold a token.
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if not more and is_url(url) and parts.hostname and parts.port != 0 and url.isprintable():
            parts.hostname.encode("idna")
            return url
    raise HaloError("that is not a valid URL, or there are words after it")


def _headers(options: Namespace) -> dict[str, str]:
    from_environment = [f"{name}: {variable(header_variable(name))}" for name in options.env_header]
    return dict(map(_header, [*options.header, *from_environment]))


def _header(text: str) -> tuple[str, str]:
    found = _HEADER.fullmatch(expanded(text).strip())
    if found is None:
        raise HaloError("write --header as 'NAME: VALUE', in ASCII and on one line")
    return found["name"], found["value"]


def _store_and_exclusions(options: Namespace) -> tuple[AnyStore, list[str]]:
    """The default store is on disk for the sake of its ids.

    In memory, every proxy of a host, and every restart, would have its own `m1`, and a model could
    read the wrong one without knowing.
    """
    location = chosen_store(options)
    try:
        store = shared_store(location) if options.shared else opened(location, create=True)
    except HaloError as error:
        if options.shared:
            # `halo serve` could not read a map, and the user must not lose the server for that.
            note(f"{error}; passing every result on whole")
            return MemoryStore(), ["*"]
        if location is not None or options.session:
            raise
        note(f"{error}; keeping results in memory")
        store = MemoryStore(max_bytes=DEFAULT_MAX_BYTES)
    return store, options.exclude
