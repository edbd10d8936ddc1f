"""Ingest and fetch times, and round trips, for each Halo store at 1 MB and 10 MB.

Times are medians of wall-clock time, with Redis on loopback and its persistence off. A second
table shows whether a full `MemoryStore` slows down as its cap grows.
"""

import contextlib
import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import orjson
import redis

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from halo_format import FileStore, HaloSession, MemoryStore, RedisStore, SQLiteStore
from support.halo_values import orders
from support.redis_servers import redis_cluster, redis_server

RUNS = 5
_fresh = itertools.count()


def payload(megabytes):
    """Rows that no earlier run has stored."""
    run = next(_fresh)
    return {"rows": [row | {"run": run} for row in orders(megabytes * 13_500)]}


def timed(work, *arguments):
    """Milliseconds taken, batches sent to a Redis server, and the result."""
    send = redis.connection.AbstractConnection.send_packed_command
    sent = []

    def counting(*arguments, **options):
        sent.append(1)
        return send(*arguments, **options)

    with mock.patch.object(redis.connection.AbstractConnection, "send_packed_command", counting):
        start = time.perf_counter()
        result = work(*arguments)
        return (time.perf_counter() - start) * 1e3, len(sent), result


def one_run(session, megabytes):
    value = payload(megabytes)
    *ingest, ingested = timed(session.ingest, "tool", {}, value)
    row, total = f"{ingested['id']}.rows[9000]", f"sum({ingested['id']}.rows[].total)"
    *one_row, reply = timed(session.fetch, [row])
    assert reply[row]["value"] == value["rows"][9000]
    *scan, reply = timed(session.fetch, [total])
    assert reply[total]["value"] == sum(each["total"] for each in value["rows"])
    return [*ingest, *one_row, *scan]


def into_full_memory(megabytes):
    """Median milliseconds to ingest a 3 KB text into a `MemoryStore` that must make room for it."""
    session = HaloSession(MemoryStore(max_bytes=megabytes * 10**6))

    def ingest():
        return timed(session.ingest, "tool", {}, str(next(_fresh)).ljust(3000, "."))[0]

    while not session.store.has_evicted:
        ingest()
    return statistics.median(ingest() for _ in range(200))


def main():
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stores = {
            "Memory": MemoryStore(),
            "Files": FileStore(folder / "files"),
            "SQLite": SQLiteStore(folder / "halo.db"),
            "Redis": RedisStore(stack.enter_context(redis_server(folder / "redis")).url),
            "Redis Cluster": RedisStore(stack.enter_context(redis_cluster(folder))[0].url),
        }
        sessions = {name: HaloSession(stack.enter_context(each)) for name, each in stores.items()}
        print("| Store | JSON | Ingest | Trips | One row | Trips | Sum of a column | Trips |")
        print("|---" + "|--:" * 7 + "|")
        for megabytes in (1, 10):
            size = len(orjson.dumps(payload(megabytes))) / 1e6
            runs = [[one_run(each, megabytes) for each in sessions.values()] for _ in range(RUNS)]
            for name, results in zip(sessions, zip(*runs, strict=True), strict=True):
                medians = list(map(statistics.median, zip(*results, strict=True)))
                pairs = zip(medians[::2], medians[1::2], strict=True)
                cells = " | ".join(f"{ms:.1f} ms | {trips or '-'}" for ms, trips in pairs)
                print(f"| {name} | {size:.0f} MB | {cells} |")
    print("\nA batch for a cluster counts one trip for each node; they are in flight together.")
    print("\n| Full `MemoryStore` | Ingest of 3 KB |\n|--:|--:|")
    for megabytes in (1, 10, 50):
        print(f"| {megabytes} MB | {into_full_memory(megabytes):.2f} ms |")


if __name__ == "__main__":
    main()
