import itertools
import traceback

import pytest
import redis

import halo_format as halo
from halo_format import HaloSession, RedisStore
from halo_format._stores import redis as redis_store
from support.halo_values import ask, orders
from support.redis_servers import redis_server
from support.servers import free_port


def interrupt_writing(store, interruption):
    """Have the store's next ingest stop for `interruption` with half of its nodes written."""

    def write(nodes, claim):
        del store._write
        store._write(dict(itertools.islice(nodes.items(), len(nodes) // 2)), claim)
        interruption()
        store._write(nodes, claim)

    store._write = write


def test_redis_killed_in_mid_ingest_is_a_store_error_and_leaves_no_map(tmp_path, monkeypatch):
    durable = ["--appendonly", "yes", "--appendfsync", "always"]
    with redis_server(tmp_path, *durable) as server, RedisStore(server.url) as store:
        session = HaloSession(store)
        session.ingest("tool", {}, [1])
        interrupt_writing(store, server.kill)
        with pytest.raises(halo.StoreError, match=f"127.0.0.1:{server.port}"):
            session.ingest("tool", {}, orders(3000))
        assert ask(session, "m1")["error"] == "StoreError"
        with redis_server(tmp_path, *durable, port=server.port):
            assert [info.id for info in session.maps()] == ["m1"]
            assert ask(session, "m2")["error"] == "UnknownHandle"
            assert session.audit.verify()
            assert store.gc().nodes == 0
            monkeypatch.setattr(redis_store, "_ABANDONED_AFTER_SECONDS", 0)
            assert store.gc().nodes > 3
            assert session.ingest("tool", {}, [2])["id"] == "m3"


def test_an_ingest_that_gc_took_for_dead_does_not_appear(lone_redis, monkeypatch):
    monkeypatch.setattr(redis_store, "_ABANDONED_AFTER_SECONDS", 0)
    with RedisStore(lone_redis.url, prefix="slow") as store, lone_redis.client() as client:
        session = HaloSession(store)
        interrupt_writing(store, store.gc)
        with pytest.raises(halo.StoreError, match="abandoned"):
            session.ingest("tool", {}, orders(3000))
        assert session.maps() == []
        store.gc()
        assert client.keys("slow:node:*") == []


def test_an_ingest_is_three_round_trips(lone_redis):
    class Counted(redis.Connection):
        sent = 0

        def send_packed_command(self, *arguments, **options):
            Counted.sent += 1
            super().send_packed_command(*arguments, **options)

    with redis.Redis.from_url(lone_redis.url, connection_class=Counted) as client:
        session = HaloSession(RedisStore(client, prefix="counted"))
        session.maps()
        Counted.sent = 0
        session.ingest("tool", {}, orders(20_000))
        assert Counted.sent == 3


def test_nodes_spread_over_a_cluster(clustered_redis):
    url = clustered_redis[1].url.replace("redis", "redis+cluster")
    with RedisStore(url, prefix="spread") as store:
        HaloSession(store).ingest("tool", {}, orders(8000))
    for server in clustered_redis:
        with server.client() as client:
            assert client.keys("spread:node:*")


def test_credentials_never_show(tmp_path):
    wrong = "hunter" + "2"
    with redis_server(tmp_path, "--requirepass", "right") as server:
        here, nowhere = f"127.0.0.1:{server.port}", f"127.0.0.1:{free_port()}"
        with RedisStore(f"redis://:right@{here}") as store:
            assert store.get(store.put(b"x")) == b"x"
            assert "right" not in repr(store)
        for url in (
            f"redis://ada:{wrong}@{here}",
            f"redis://{here}?password={wrong}",
            f"redis://:{wrong}@{nowhere}",
            f"redis+cluster://:{wrong}@{nowhere}",
            f"redis://:{wrong}/x@{nowhere}",
            f"redis://127.0.0.1:1/{wrong}@{nowhere}",
            f"redis://127.0.0.1:1?{wrong}=@{nowhere}",
        ):
            with pytest.raises((halo.StoreError, ValueError)) as raised, RedisStore(url) as store:
                store.put(b"x")
            assert wrong not in "".join(traceback.format_exception(raised.value))


def test_a_newer_store_is_refused(lone_redis):
    with lone_redis.client() as client:
        client.set("{newer}:version", 2)
        with pytest.raises(halo.StoreError, match="upgrade"):
            RedisStore(client, prefix="newer").put(b"x")
