"""What `halo-claude hook` adds to a tool call in Claude Code, beside a bare start of Python.

Each row is a process from start to exit, with the event on its standard input. Rows take turns, and
the figures are medians. Every large output is new to the store, which is a SQLite file.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 40
LARGE_RUNS = 5
HOOK = Path(sys.executable).with_name("halo-claude")


def event(command, size, run):
    lines = (f"{run}:{n:07} compiling a module of the project" for n in range(size // 40))
    return json.dumps(
        {
            "session_id": "0" * 36,
            "transcript_path": f"/home/me/.claude/projects/-home-me-shop/{'0' * 36}.jsonl",
            "cwd": "/home/me/shop",
            "hook_event_name": "PostToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "tool_response": {"stdout": "\n".join(lines), "stderr": "", "interrupted": False},
            "tool_use_id": "toolu_1",
        }
    ).encode()


def timed(command, given):
    """Milliseconds of wall-clock time and of CPU time, and the output."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    # An installed package has its bytecode, so the first run must be able to write it.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start, used = time.perf_counter(), cpu()
    output = subprocess.run(
        command, input=given, stdout=subprocess.PIPE, check=True, env=env
    ).stdout
    return (time.perf_counter() - start) * 1e3, (cpu() - used) * 1e3, output


def main():
    with tempfile.TemporaryDirectory() as folder:
        hook = [HOOK, "hook", f"--store={folder}/halo.db", "--exclude=Read"]
        rows = {
            "`python -c pass`": ([sys.executable, "-c", "pass"], "", 0),
            "Hook, 200 bytes of output": (hook, "make", 200),
            "Hook, 200 bytes from a 5 KB command": (hook, "#" * 5000, 200),
            "Hook, 25 KB, stored": (hook, "make", 25_000),
            "Hook, 1 MB, stored": (hook, "make", 1_000_000),
        }
        times = {name: [] for name in rows}
        for run in range(RUNS):
            for name, (command, script, size) in rows.items():
                if size < 2048 or run < LARGE_RUNS:
                    *taken, output = timed(command, event(script, size, run))
                    assert (b"[halo] map" in output) == (size >= 2048), output
                    times[name].append(taken)
    medians = {
        name: list(map(statistics.median, zip(*t, strict=True))) for name, t in times.items()
    }
    bare_wall, bare_cpu = medians["`python -c pass`"]
    print("| Process | Wall | x bare | CPU | x bare |\n|---|--:|--:|--:|--:|")
    for name, (wall, cpu) in medians.items():
        cells = f"{wall:.1f} ms | {wall / bare_wall:.2f} | {cpu:.1f} ms | {cpu / bare_cpu:.2f}"
        print(f"| {name} | {cells} |")


if __name__ == "__main__":
    main()
