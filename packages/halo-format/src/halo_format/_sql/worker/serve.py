"""The worker's life. A request is a line of JSON and one for each column; a reply is one line."""

import os
import queue
import sys
import threading
import time
from typing import Any, NoReturn

import orjson

from halo_format._sql.worker.confine import confine, is_over
from halo_format._values.plain import compact

_LOOK_EVERY = 0.05


def serve(memory: int, idle_seconds: float) -> None:
    """Queries run in a thread, so that this one can end the process whatever they do."""
    try:
        from halo_format._sql.worker.engine import Engine

        engine = Engine(memory)
    except Exception as error:
        _end({"error": "start", "message": f"{type(error).__name__}: {error}"})
    requests: queue.SimpleQueue[tuple[Any, list[str]]] = queue.SimpleQueue()
    jobs: queue.SimpleQueue[tuple[Any, list[str]]] = queue.SimpleQueue()
    replies: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while line := sys.stdin.buffer.readline():
                request = orjson.loads(line)
                count = sum(len(table["types"]) for table in request["tables"])
                requests.put(
                    (request, [sys.stdin.buffer.readline()[:-1].decode() for _ in range(count)])
                )
        finally:
            # The pipe has closed, so the parent has ended.
            os._exit(0)

    def work() -> None:
        while True:
            replies.put(engine.answer(*jobs.get()))

    threading.stack_size(16 * 2**20)
    for task in (listen, work):
        threading.Thread(target=task, daemon=True).start()
    confine(memory)
    # No module can be read now, and DuckDB looks for optional ones.
    sys.meta_path.clear()
    while True:
        try:
            job = requests.get(timeout=idle_seconds)
        except queue.Empty:
            os._exit(0)
        seconds = job[0]["seconds"]
        jobs.put(job)
        del job
        _send(_watched(replies, seconds, memory))


def _watched(replies: "queue.SimpleQueue[dict[str, Any]]", seconds: float, memory: int) -> Any:
    began = time.process_time()
    while time.process_time() - began < seconds:
        try:
            return replies.get(timeout=_LOOK_EVERY) | {"seconds": time.process_time() - began}
        except queue.Empty:
            if is_over(memory):
                _end({"error": "memory"})
    _end({"error": "time", "seconds": seconds})


def _send(reply: dict[str, Any]) -> None:
    sys.stdout.buffer.writelines([compact(reply).encode(), b"\n"])
    sys.stdout.buffer.flush()


def _end(reply: dict[str, Any]) -> NoReturn:
    _send(reply | {"is_last": True})
    os._exit(0)
