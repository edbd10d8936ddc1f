"""What SQL costs, in the CPU time of this process and its worker together."""

import csv
import io
import json
import resource
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

import orjson
import psutil

from halo_format import HaloSession
from support.data import DATA

GAMES = json.loads((DATA / "payloads" / "football.json").read_bytes())
GROUPED = "SELECT division, sum(home_score) AS goals FROM {} GROUP BY division"
JOIN = "SELECT count(b.id) AS n FROM m1 a LEFT JOIN m1 b ON a.owner.id = b.id"


def used():
    workers = (each.cpu_times() for each in psutil.Process().children())
    return time.process_time() + sum(each.user + each.system for each in workers)


def seconds(work, runs=1):
    """The mean of the runs, since a worker's time is counted in ticks of 10 ms."""
    began = used()
    for _ in range(runs):
        work()
    return (used() - began) / runs


def worker_megabytes():
    return max(each.memory_info().rss for each in psutil.Process().children()) / 1e6


def first_query():
    session, began = HaloSession(), time.perf_counter()
    took = seconds(lambda: session.value("SELECT 1"))
    waited, warm = time.perf_counter() - began, seconds(lambda: session.value("SELECT 1"), 100)
    print(
        f"The first query takes {took:.2f} s ({waited:.2f} s on the clock), and the next"
        f" {warm * 1e3:.1f} ms. The worker holds {worker_megabytes():.0f} MB.\n"
    )


def large_csv(name, quoting):
    header, text = ",".join(GAMES[0]), io.StringIO()
    csv.writer(text, quoting=quoting, lineterminator="\n").writerows(g.values() for g in GAMES)
    body = text.getvalue()
    times = int(100e6 / len(body.encode())) + 1
    session = HaloSession()
    session.ingest("tool", {}, f"{header}\n" + body * times)
    found = []
    took = seconds(lambda: found.extend(session.value(GROUPED.format("data(m1)"))))
    assert sum(row["goals"] for row in found) == times * sum(g["home_score"] or 0 for g in GAMES)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(
        f"A grouped sum of a 100 MB CSV {name} takes {took:.1f} s. The process has peaked at"
        f" {peak:.0f} MB, and the worker then holds {worker_megabytes():.0f} MB.\n"
    )


def grouped_sums():
    print("| JSON | `orjson.loads` | Grouped sum | Ratio |\n|--:|--:|--:|--:|")
    for megabytes, runs in ((1, 100), (10, 10), (100, 2)):
        # Each row has a number of its own, so that no two nodes are alike.
        rows = [{"number": n, **GAMES[n % len(GAMES)]} for n in range(megabytes * 10**6 // 148)]
        data, session, goals = orjson.dumps(rows), HaloSession(), Counter()
        session.ingest("tool", {}, rows)
        for row in rows:
            goals[row["division"]] += row["home_score"] or 0
        del rows
        sql = GROUPED.format("m1")
        assert {row["division"]: row["goals"] for row in session.value(sql)} == goals
        floor = seconds(lambda data=data: orjson.loads(data), runs)
        ours = seconds(lambda session=session, sql=sql: session.fetch([sql]), runs)
        size = f"{len(data) / 1e6:.0f} MB"
        print(f"| {size} | {floor * 1e3:.0f} ms | {ours * 1e3:.0f} ms | {ours / floor:.1f}x |")


def joins():
    print("\n| Rows | LEFT JOIN on a nested key |\n|--:|--:|")
    for count in (10_000, 100_000):
        session = HaloSession()
        session.ingest("tool", {}, [{"id": n, "owner": {"id": 2 * n}} for n in range(count)])
        assert session.value(JOIN) == [{"n": count // 2}]
        took = seconds(lambda session=session: session.value(JOIN), 5)
        print(f"| {count:,} | {took * 1e3:.0f} ms |")


if __name__ == "__main__":
    first_query()
    large_csv("with no quotes", csv.QUOTE_MINIMAL)
    large_csv("with every cell quoted", csv.QUOTE_ALL)
    grouped_sums()
    joins()
