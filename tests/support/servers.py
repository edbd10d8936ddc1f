"""Real servers on loopback."""

import contextlib
import socket
import subprocess
import threading
import time

import uvicorn


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serve(app, port=0):
    """Serve an ASGI app from a thread; yields `http://127.0.0.1:PORT`."""
    config = uvicorn.Config(
        app, host="127.0.0.1", port=port, log_config=None, ws="none", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    _wait_until(lambda: server.started, thread.is_alive)
    try:
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


@contextlib.contextmanager
def listening(command, port, **options):
    """Run a command; yields its process once it accepts connections on the port."""
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    with subprocess.Popen([str(word) for word in command], **(quiet | options)) as process:
        try:
            _wait_until(lambda: _accepts(port), lambda: process.poll() is None)
            yield process
        finally:
            process.kill()
    # A server behind a launcher ends a little later, and until then would pass for its successor.
    _wait_until(lambda: not _accepts(port), lambda: True)


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _wait_until(is_ready, is_alive):
    deadline = time.monotonic() + 90
    while not is_ready():
        assert is_alive(), "the server ended before it was ready"
        assert time.monotonic() < deadline, "the server never became ready"
        time.sleep(0.01)
