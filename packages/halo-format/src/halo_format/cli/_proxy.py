"""`halo proxy` and `serve`."""

import contextlib
from argparse import Namespace

from halo_format import HaloError, HaloSession, MemoryStore, SQLiteStore
from halo_format._session.session import DEFAULT_MAX_BYTES
from halo_format.cli._output import note
from halo_format.cli._place import (
    SHARED_SESSION,
    AnyStore,
    chosen_store,
    opened,
    shared_store,
)
from halo_format.cli._server import connection_to_server, require_extra
from halo_format.cli._temporary import TemporarySessions
from halo_format.cli._upkeep import Retention, Upkeep, attempt
from halo_format.hosts import Gate


def proxy(options: Namespace) -> int:
    """Put Halo in front of an MCP server, for a host that speaks stdio."""
    require_extra()
    from halo_format.proxy._relay import Policy
    from halo_format.proxy._run import run

    if not options.shared and (options.keep_days, options.keep_bytes) != (None, None):
        raise HaloError("--keep-days and --keep-bytes are for a proxy that is --shared")
    connection = connection_to_server(options)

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


def _retention(options: Namespace) -> Retention:
    given = {"days": options.keep_days, "max_bytes": options.keep_bytes}
    return Retention(**{name: value for name, value in given.items() if value is not None})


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
