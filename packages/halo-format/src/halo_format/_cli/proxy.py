"""`halo proxy` and `serve`."""

import contextlib
from argparse import Namespace

from halo_format import HaloError, MemoryStore, SQLiteStore
from halo_format._cli.output import note
from halo_format._cli.place import chosen_store
from halo_format._cli.server import connection_to_server, require_extra
from halo_format._proxy.temporary import clear_leftovers, temporary_session
from halo_format._proxy.upkeep import Upkeep, attempt
from halo_format._session.expiry import Retention
from halo_format._session.keyed import KeyedSession
from halo_format._session.session import DEFAULT_MAX_BYTES
from halo_format._stores.location import SHARED_SESSION, AnyStore, opened, shared_store
from halo_format.hosts import Gate


def proxy(options: Namespace) -> int:
    """Put Halo in front of an MCP server, for a host that speaks stdio."""
    require_extra()
    from halo_format._proxy.relay import Policy
    from halo_format._proxy.run import run

    if not options.shared and (options.keep_days, options.keep_bytes) != (None, None):
        raise HaloError("--keep-days and --keep-bytes are for a proxy that is --shared")
    connection = connection_to_server(options)

    store, exclude = _store_and_exclusions(options)
    with store, contextlib.ExitStack() as stack:
        name = options.session or (options.shared and SHARED_SESSION)
        name = name or stack.enter_context(temporary_session(store))
        retention = _retention(options) if options.shared else None
        upkeep = Upkeep(lambda: _store(options), name, retention, clear_leftovers)
        if not isinstance(store, MemoryStore):
            stack.enter_context(upkeep)
        gate = Gate(
            KeyedSession(store, name),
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
    from halo_format._proxy.serve import serve

    location, name = chosen_store(options), options.session or SHARED_SESSION
    upkeep = Upkeep(lambda: shared_store(location), name, _retention(options), clear_leftovers)
    with shared_store(location) as store, upkeep:
        serve(Gate(KeyedSession(store, name), by_reference=options.by_reference))
    return 0


def _retention(options: Namespace) -> Retention:
    given = {"days": options.keep_days, "max_bytes": options.keep_bytes}
    return Retention(**{name: value for name, value in given.items() if value is not None})


def _store(options: Namespace) -> AnyStore:
    location = chosen_store(options)
    return shared_store(location) if options.shared else opened(location, create=True)


def _store_and_exclusions(options: Namespace) -> tuple[AnyStore, list[str]]:
    try:
        store = _store(options)
    except HaloError as error:
        if options.shared:
            # `halo serve` could not read a map, and the user must not lose the server for that.
            note(f"{error}; passing every result on whole")
            return MemoryStore(), ["*"]
        if chosen_store(options) is not None or options.session:
            raise
        note(f"{error}; keeping results in memory")
        store = MemoryStore(max_bytes=DEFAULT_MAX_BYTES)
    return store, options.exclude
