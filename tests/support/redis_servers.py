"""Real Redis servers on loopback: one alone, or a cluster of three."""

import contextlib
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from support.programs import program
from support.servers import free_port, listening

SLOTS = 16384


@dataclass(frozen=True)
class RedisServer:
    port: int
    process: subprocess.Popen

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def client(self):
        return redis.Redis("127.0.0.1", self.port)

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def redis_server(folder, *options, port=None):
    """Yields a `RedisServer` that keeps its files in `folder`; `options` are its arguments."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    port = port or free_port()
    command = [program("redis-server", "valkey-server"), "--bind", "127.0.0.1", "--port", port]
    with listening([*command, "--dir", folder, "--save", "", *options], port) as process:
        server = RedisServer(port, process)
        # By default, the client would try a missing password again for seconds.
        with redis.Redis("127.0.0.1", port, retry=Retry(NoBackoff(), 0)) as client:
            _wait_until(lambda: _has_loaded(client))
        yield server


@contextlib.contextmanager
def redis_cluster(folder):
    """Yields three `RedisServer`s that share the slots. Any one's URL reaches them all."""
    with contextlib.ExitStack() as stack:
        servers, clients = [], []
        for number in range(3):
            bus = free_port()
            options = ["--cluster-enabled", "yes", "--cluster-port", bus]
            server = stack.enter_context(redis_server(Path(folder) / str(number), *options))
            client = stack.enter_context(server.client())
            first, last = number * SLOTS // 3, (number + 1) * SLOTS // 3 - 1
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", first, last)
            client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
            for other in clients:
                other.execute_command("CLUSTER", "MEET", "127.0.0.1", server.port, bus)
            servers.append(server)
            clients.append(client)
        _wait_until(lambda: all(each.cluster("INFO")["cluster_state"] == "ok" for each in clients))
        yield servers


def _has_loaded(client):
    try:
        return client.ping()
    except redis.AuthenticationError:
        return True
    except redis.BusyLoadingError:
        return False


def _wait_until(is_ready):
    deadline = time.monotonic() + 90
    while not is_ready():
        assert time.monotonic() < deadline, "Redis never became ready"
        time.sleep(0.02)
