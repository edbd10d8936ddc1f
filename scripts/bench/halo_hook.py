"""What Halo's hook adds to a tool call in Claude Code, beside a hook that starts a Python.

The hook is a call to the plugin's running server, timed from the request to the reply. The last row
is what a command would cost: it starts Python, imports Halo and stores the same 30 KB. Rows take
turns, and the figures are medians. Every large output is new to the store, which is a SQLite file.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from halo_format import SQLiteStore
from halo_format.tooling import SHARED_SESSION, KeyedSession

RUNS = 15
LIVE_MAPS = 30_000
HALO_CLAUDE = Path(sys.executable).with_name("halo-claude")
COMMAND = """
import sys
from halo_format import HaloSession, SQLiteStore
from halo_format.hosts import Gate
with SQLiteStore(sys.argv[1]) as store:
    print(Gate(HaloSession(store)).encode("Bash", {}, sys.stdin.read(), parse=False))
"""


def output(size, run):
    return "\n".join(f"{run}:{n:07} compiling a module of the project" for n in range(size // 43))


class Plugin:
    def __init__(self, home):
        env = {**os.environ, "CLAUDE_CONFIG_DIR": str(home), "XDG_DATA_HOME": str(home)}
        subprocess.run([HALO_CLAUDE, "install"], env=env, check=True, capture_output=True)
        # What the CLI has written to its transcript by the time of a call.
        tools = {"tools": [{"name": "mcp__plugin_halo_halo__halo_fetch"}]}
        request = {"type": "api-request-shape", "shapeHash": "0", "shape": tools}
        (home / "s.jsonl").write_bytes(json.dumps(request, separators=(",", ":")).encode() + b"\n")
        command = [HALO_CLAUDE, "serve", home / "skills" / "halo"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, env=env, cwd=home, **pipes)
        self.hook("")

    def hook(self, stdout):
        event = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_use_id": "t"}
        event |= {"session_id": "s", "transcript_path": "s.jsonl"}
        event["tool_response"] = json.dumps({"stdout": stdout, "stderr": ""})
        call = {"id": 1, "method": "tools/call", "params": {"name": "hook", "arguments": event}}
        self.process.stdin.write(json.dumps(call).encode() + b"\n")
        self.process.stdin.flush()
        return self.process.stdout.readline()


def filled(home, now=None):
    with SQLiteStore(home / "halo" / "halo.db") as store:
        store.defer_sync()
        session = KeyedSession(store, SHARED_SESSION, now=now)
        for number in range(LIVE_MAPS):
            session.ingest("tool", {}, number)
    return home


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        homes = [filled(folder / "live"), filled(folder / "old", lambda: "2020-01-01T00:00:00Z")]
        (folder / "new").mkdir()
        new, live = Plugin(folder / "new"), Plugin(homes[0])

        def command(text):
            words = [sys.executable, "-c", COMMAND, folder / "command.db"]
            return subprocess.check_output(words, input=text.encode())

        rows = {
            "Hook, 200 bytes": (new.hook, 200),
            "Hook, 30 KB, stored": (new.hook, 30_000),
            "Hook, 1 MB, stored": (new.hook, 1_000_000),
            f"Hook, 30 KB, among {LIVE_MAPS:,} maps": (live.hook, 30_000),
            "A command, 30 KB, stored": (command, 30_000),
        }
        times = {name: [] for name in rows}
        for run in range(RUNS):
            for name, (hook, size) in rows.items():
                times[name].append(timed(hook, output(size, run)))
        old = Plugin(homes[1])
        during = times[f"Hook, 30 KB, while {LIVE_MAPS:,} expire"] = []
        for run in range(RUNS * 4):
            during.append(timed(old.hook, output(30_000, run)))
            time.sleep(0.1)
        for plugin in (new, live, old):
            plugin.process.communicate()
    floor = statistics.median(times["A command, 30 KB, stored"])
    print("| | Median | Of the command's | Slowest |\n|---|--:|--:|--:|")
    for name, taken in times.items():
        median = statistics.median(taken)
        print(f"| {name} | {median:.1f} ms | {median / floor:.1%} | {max(taken):.0f} ms |")


def timed(hook, text):
    start = time.perf_counter()
    reply = hook(text)
    taken = time.perf_counter() - start
    assert (b"[halo] map" in reply) == (len(text) >= 16_000), reply
    return taken * 1e3


if __name__ == "__main__":
    main()
