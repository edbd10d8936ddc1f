"""Client CPU per call on loopback: Holon beside other clients, interleaved in one run."""

import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from support.programs import python_with
from support.servers import free_port, listening

PARTS = Path(__file__).with_name("holon_calls_parts")
# Many short rounds, so that a change in the machine's load falls on every client alike.
ROUNDS = {"tiny": 40, "large": 5}
CALLS_PER_ROUND = {"tiny": 20, "large": 2}
# Loading certificates makes each of its calls as slow as twenty of the others'.
FEWER_CALLS = {("holon_factory", "tiny"): 1}
CONTENDERS = {
    "floor": "floor: a keep-alive httpx2 POST plus `json.loads`, unvalidated",
    "sdk": "a persistent `mcp.Client`, default settings",
    "fastmcp": "a persistent `fastmcp.Client` (4.2.10)",
    "holon": "**Holon** `apps`",
    "holon_sync": "Holon `sync_apps`",
    "holon_no_reuse": "Holon, `reuse: False`",
    "holon_lean_factory": "Holon, an `http_client` factory that keeps its SSL context",
    "holon_factory": "Holon, `http_client: httpx2.AsyncClient`",
}


def start(name, url):
    python = python_with("fastmcp==4.2.10") if name == "fastmcp" else sys.executable
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([python, PARTS / "client.py", name, url], **pipes)


def measure(client, tool, count):
    print(tool, count, file=client.stdin, flush=True)
    return float(client.stdout.readline())


def main():
    port = free_port()
    times = {(name, tool): [] for name in CONTENDERS for tool in CALLS_PER_ROUND}
    with ExitStack() as stack:
        stack.enter_context(listening([sys.executable, PARTS / "server.py", port], port))
        url = f"http://127.0.0.1:{port}/mcp"
        clients = {name: stack.enter_context(start(name, url)) for name in CONTENDERS}
        for client in clients.values():
            measure(client, "large", 1)
        for tool, count in CALLS_PER_ROUND.items():
            for _ in range(ROUNDS[tool]):
                for name, client in clients.items():
                    times[name, tool].append(
                        measure(client, tool, FEWER_CALLS.get((name, tool), count))
                    )

    median = {key: statistics.median(values) for key, values in times.items()}
    print("Client CPU per call in ms, the median of interleaved rounds.\n")
    print("| Client | Tiny result | x `mcp.Client` | 1 MB structured | x `mcp.Client` | x floor |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, title in CONTENDERS.items():
        tiny, large = median[name, "tiny"], median[name, "large"]
        tiny_ratio, large_ratio = tiny / median["sdk", "tiny"], large / median["sdk", "large"]
        cells = f"{tiny:.2f} | {tiny_ratio:.2f} | {large:.1f} | {large_ratio:.3f}"
        print(f"| {title} | {cells} | {large / median['floor', 'large']:.1f} |")


if __name__ == "__main__":
    main()
