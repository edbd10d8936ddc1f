"""What `./scripts/demo` runs, in a scratch copy of the orders server and its caller."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).parent
WRONG_CALL = 'from holon.apps import sync_apps\n\nsync_apps.orders.tools.lookup(order_id="A7")\n'


def step(title: str, command: str, expected_status: int = 0) -> None:
    print(f"\n## {title}\n$ {command}", flush=True)
    program, *arguments = command.split()
    launcher = ["-m", "holon_types"] if program == "holon" else []
    status = subprocess.run([sys.executable, *launcher, *arguments]).returncode
    if status != expected_status:
        sys.exit(f"`{command}` exited with {status}, not {expected_status}")


def start_server() -> subprocess.Popen[bytes]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    os.environ["ORDERS_MCP_URL"] = f"http://127.0.0.1:{port}/mcp"
    server = subprocess.Popen([sys.executable, "../orders/server.py", str(port)])
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return server
        time.sleep(0.05)
    sys.exit("the orders server did not start")


def main() -> None:
    step("Generate a client from the server's source", "holon types generate ../orders")

    wrong = Path("wrong.py")
    wrong.write_text(WRONG_CALL, encoding="utf-8")
    step(f"Catch a wrong call: {WRONG_CALL.splitlines()[-1]}", "holon types check", 1)
    wrong.unlink()

    with start_server() as server:
        try:
            step("Call the server over HTTP, and answer its question", "python main.py")
            step("Keep a large result out of a model's context", "python large_result.py")
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("orders", "caller"):
            shutil.copytree(EXAMPLES / name, Path(scratch, name))
        with contextlib.chdir(Path(scratch, "caller")):
            main()
