"""How fast Halo encodes and ingests, beside halo-format 0.4.0 and the floor; and how it scales.

The floor is `orjson.dumps` and one SHA-256. Times are the least CPU time of several runs,
taken in the same way for both sides.
"""

import hashlib
import inspect
import json
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import orjson

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from halo_format import HaloSession, MemoryStore, SQLiteStore, encode
from support.data import DATA
from support.halo_peer import peer_python

ROUNDS = 5


def cpu_seconds(work, *arguments):
    """The least of 3 runs, and of up to 30 if they fit in half a second."""
    times = []
    while len(times) < 3 or (len(times) < 30 and sum(times) < 0.5):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)


PEER = f"""
import json, sys, time
from halo_format import MemoryStore, encode
from halo_format_claude.raw import create_raw_halo

{inspect.getsource(cpu_seconds)}
for line in sys.stdin:
    text = open(line.strip(), encoding="utf-8").read()
    value = json.loads(text) if line.strip().endswith(".json") else text
    encoding = cpu_seconds(lambda: encode(value, MemoryStore()))
    ingesting = cpu_seconds(lambda: create_raw_halo().encode_result("tool", dict(), value))
    print(json.dumps([encode(value, MemoryStore())["handle"], encoding, ingesting]), flush=True)
"""


def floor(value):
    hashlib.sha256(orjson.dumps(value)).digest()


def ingest(value, store=None):
    session = HaloSession(store)
    session.shape_map(session.ingest("tool", {}, value)["id"])
    return session


def compare(path, peer):
    """Seconds for the floor, our encode, the peer's, our ingest, and its encode_result."""
    text = path.read_text(encoding="utf-8")
    value = json.loads(text) if path.suffix == ".json" else text
    rounds = []
    for _ in range(ROUNDS):
        print(path, file=peer.stdin, flush=True)
        handle, peer_encode, peer_ingest = json.loads(peer.stdout.readline())
        assert encode(value, MemoryStore())["handle"] == handle
        ours = cpu_seconds(lambda: encode(value, MemoryStore()))
        rounds.append(
            (cpu_seconds(floor, value), ours, peer_encode, cpu_seconds(ingest, value), peer_ingest)
        )
    return [min(times) for times in zip(*rounds, strict=True)]


def payloads():
    print("| Payload | Floor | `encode` | x floor | 0.4.0 | Speed-up", end="")
    print(" | Ingest and map | 0.4.0 | Speed-up |\n|---" + "|--:" * 8 + "|")
    ratios = []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([peer_python(), "-I", "-c", PEER], **pipes) as peer:
        for path in sorted(set(DATA.glob("payloads/*")) - {DATA / "payloads/SOURCES.tsv"}):
            least, ours, theirs, ingested, their_ingest = (t * 1e3 for t in compare(path, peer))
            ratios.append((ours / least, theirs / ours, their_ingest / ingested))
            print(
                f"| {path.name} | {least:.2f} ms | {ours:.2f} ms | {ours / least:.1f}"
                f" | {theirs:.1f} ms | {theirs / ours:.1f}x | {ingested:.2f} ms"
                f" | {their_ingest:.1f} ms | {their_ingest / ingested:.1f}x |"
            )
    over_floor, encoding, ingesting = map(statistics.median, zip(*ratios, strict=True))
    print(f"| **Median** | | | {over_floor:.1f} | | {encoding:.1f}x | | | {ingesting:.1f}x |")


def repeated_rows(megabytes):
    """The football rows, numbered so that no two nodes are the same."""
    rows = json.loads((DATA / "payloads/football.json").read_text(encoding="utf-8"))
    count = int(megabytes * 1e6 / (len(orjson.dumps(rows)) / len(rows) + 12))
    return {"rows": [{"id": n, **rows[n % len(rows)]} for n in range(count)]}


def row_milliseconds(session, rows):
    times = []
    for at in range(0, len(rows), len(rows) // 50):
        start = time.perf_counter()
        answer = session.fetch([ref := f"m1.rows[{at}]"])[ref]
        times.append(time.perf_counter() - start)
        assert answer["value"] == rows[at]
    return statistics.median(times) * 1e3


def scale():
    print("\n| JSON | Ingest and map | Growth | Peak memory added | One row, memory", end="")
    print(" | One row, SQLite |\n|--:" + "|--:" * 5 + "|")
    smallest = None
    for megabytes in (10, 100):
        value = repeated_rows(megabytes)
        size = len(orjson.dumps(value))
        seconds = cpu_seconds(ingest, value)
        smallest = smallest or seconds
        tracemalloc.start()
        session = ingest(value)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        with tempfile.TemporaryDirectory() as folder, SQLiteStore(f"{folder}/halo.db") as store:
            on_disk = row_milliseconds(ingest(value, store), value["rows"])
        print(
            f"| {size / 1e6:.0f} MB | {seconds:.2f} s | {seconds / smallest:.1f}x"
            f" | {peak / size:.2f}x the JSON | {row_milliseconds(session, value['rows']):.2f} ms"
            f" | {on_disk:.2f} ms |"
        )


if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit("This needs the public test data (../shared/data).")
    payloads()
    scale()
