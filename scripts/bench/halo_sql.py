"""What SQL and the readers cost, in CPU time."""

import json
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

import orjson
import tomli_w
import yaml

from halo_format import HaloSession
from support.data import DATA

GAMES = json.loads((DATA / "payloads" / "football.json").read_bytes())
GROUPED = "SELECT division, sum(home_score) AS goals FROM {} GROUP BY division"


def seconds(work, runs=1):
    times = []
    for _ in range(runs):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def games(megabytes, size=135):
    """Each has a number of its own, so that no two nodes are alike."""
    count = int(megabytes * 1e6 / size)
    return [{"number": n, **GAMES[n % len(GAMES)]} for n in range(count)]


def check(session, table, rows):
    goals = Counter()
    for row in rows:
        goals[row["division"]] += row["home_score"] or 0
    assert {row["division"]: row["goals"] for row in session.value(GROUPED.format(table))} == goals


def grouped_sums():
    print("| JSON | `orjson.loads` | Grouped sum | Ratio |\n|--:|--:|--:|--:|")
    for megabytes in (1, 10, 100):
        rows, session = games(megabytes, 148), HaloSession()
        data = orjson.dumps(rows)
        session.ingest("tool", {}, rows)
        check(session, "m1", rows)
        del rows
        runs = 2 if megabytes == 100 else 7
        floor = seconds(lambda data=data: orjson.loads(data), runs)
        ours = seconds(lambda session=session: session.fetch([GROUPED.format("m1")]), runs)
        size = f"{len(data) / 1e6:.0f} MB"
        print(f"| {size} | {floor * 1e3:.0f} ms | {ours * 1e3:.0f} ms | {ours / floor:.1f}x |")


def large_csv():
    """In a process of its own, so that the peak of memory is its own."""
    body = as_csv(GAMES).partition("\n")
    times = int(100e6 / len(body[2].encode())) + 1
    session = HaloSession()
    session.ingest("tool", {}, f"{body[0]}\n" + body[2] * times)
    found = []
    took = seconds(lambda: found.extend(session.value(GROUPED.format("data(m1)"))))
    assert sum(row["goals"] for row in found) == times * sum(g["home_score"] or 0 for g in GAMES)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(
        f"\nA grouped sum of a 100 MB CSV: {took:.1f} s, in a process that peaks at"
        f" {peak:.0f} MB.\n"
    )


def cells(rows):
    return [list(rows[0]), *(["" if v is None else str(v) for v in row.values()] for row in rows)]


def as_csv(rows):
    return "".join(",".join(row) + "\n" for row in cells(rows))


def as_markdown(rows):
    header, *body = ("| " + " | ".join(row) + " |\n" for row in cells(rows))
    return header + "|---" * len(rows[0]) + "|\n" + "".join(body)


def as_xml(rows):
    fields = ("".join(f"<{k}>{v}</{k}>" for k, v in row.items()) for row in rows)
    return (
        "<games>"
        + "".join(f"<game>{each}</game>\n" for each in fields).replace("&", "&amp;")
        + "</games>"
    )


WRITERS = {
    "CSV": as_csv,
    "Python": str,
    "JSON Lines": lambda rows: "\n".join(map(json.dumps, rows)),
    "JSON in prose": lambda rows: f"Found: {json.dumps(rows)}",
    "YAML": lambda rows: yaml.dump(rows[:1000], Dumper=yaml.CSafeDumper) * -(-len(rows) // 1000),
    "TOML": lambda rows: (
        tomli_w.dumps({"game": [{k: v or 0 for k, v in r.items()} for r in rows[:1000]]})
        * -(-len(rows) // 1000)
    ),
    "XML": as_xml,
    "Markdown table": as_markdown,
    "Blocks": lambda rows: "\n\n".join("\n".join(f"{k}: {v}" for k, v in r.items()) for r in rows),
    "Log": lambda rows: "".join(
        f"10:00:00 INFO played {r['home_team']} ({r['number']})\n" for r in rows
    ),
}


def readers():
    sizes = (0.1, 0.5, 1, 3, 8, 30)
    print("Seconds that reading adds to a map; * where the map names no format or parts.\n")
    print("| Format | " + " | ".join(f"{size:g} MB" for size in sizes) + " |\n|---|" + "--:|" * 6)
    for name, write in WRITERS.items():
        per_row = len(write(games(0.135))) / 1000
        row = []
        for size in sizes:
            text, session = write(games(size * 0.98, per_row)), HaloSession()
            # In an array, a text is stored alike but not looked into.
            floor = seconds(lambda text=text: HaloSession().ingest("tool", {}, [text] + [""] * 9))
            took = seconds(lambda text=text, session=session: session.ingest("tool", {}, text))
            is_read = any(word in session.shape_map("m1") for word in ("data(", "outline("))
            row.append(f"{max(took - floor, 0):.2f}{'' if is_read else '*'}")
        print(f"| {name} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["csv"]:
        large_csv()
    else:
        subprocess.run([sys.executable, __file__, "csv"], check=True)
        grouped_sums()
        readers()
