"""Proxies that share a session, `halo serve`, and what both clear from the store."""

import json
import signal
import sys
from datetime import datetime, timedelta

import pytest

from halo_format import HaloSession, MemoryStore, SQLiteStore
from halo_format.cli import Retention
from support.halo_proxy import HALO, connected, fetched
from support.halo_results import map_id, rows
from support.halo_wire import MODERN, PARROT, host_of, text_of, text_result
from support.programs import clean_environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the data folder is Linux's")

LARGE = text_result(json.dumps(rows(9_000)))


def proxy(home, *options, program=None):
    return host_of(home, "proxy", *options, "--", sys.executable, "-c", PARROT, program=program)


def days_ago(days):
    return lambda: datetime.now().astimezone() - timedelta(days=days)


def default_store(home):
    return SQLiteStore(home / ".local" / "share" / "halo" / "halo.db")


def live(store, name="shared"):
    return [info.id for info in HaloSession(store, name=name).maps()]


def test_one_server_fetches_what_proxies_that_have_ended_stored(tmp_path):
    for name in ("orders", "users"):
        with proxy(tmp_path, "--shared", "--name", name) as host:
            host.tell("tools/list", 1, reply='{"id": 1, "result": {"tools": []}}')
            assert host.read()["result"] == {"tools": []}
            assert name in text_of(host.parrot(LARGE))
    with host_of(tmp_path, "serve") as host:
        assert host.fetch("[length(m1.rows), m2.rows[3].id]")["value"] == [90, 3]


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_can_use_halo_serve(tmp_path, mode):
    with default_store(tmp_path) as store:
        HaloSession(store, name="shared").ingest("tool", {}, {"city": "Zürich"})
    async with connected([*HALO, "serve"], clean_environment(tmp_path), mode=mode) as client:
        assert client.protocol_version == ("2026-07-28" if mode == "auto" else "2025-11-25")
        assert [tool.name for tool in (await client.list_tools()).tools] == ["halo_fetch"]
        assert await fetched(client, "m1.city") == "Zürich"


def test_halo_serve_needs_no_extra_and_refuses_what_it_does_not_know(tmp_path):
    code = "import sys; sys.modules.update(anyio=None, mcp=None); import halo_format.cli.__main__"
    with host_of(tmp_path, "serve", program=[sys.executable, "-c", code]) as host:
        assert host.ask("initialize", protocolVersion=[])["result"]["protocolVersion"]
        assert host.ask("prompts/list")["error"]["code"] == -32601
        assert host.call("other")["error"]["code"] == -32602
        future = MODERN | {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
        assert host.ask("tools/list", _meta=future)["error"]["data"]["supported"] == ["2026-07-28"]
        host.write(b"not JSON")
        assert host.read()["error"]["code"] == -32600
        assert '"ok":false' in text_of(host.call("halo_fetch", refs=7))


def test_a_shared_proxy_with_no_store_passes_results_whole(tmp_path):
    (tmp_path / "file").touch()
    with proxy(tmp_path / "file", "--shared") as host:
        assert host.parrot(LARGE) == LARGE
        assert b"whole" in host.process.communicate()[1]


def test_retention_drops_the_old_and_then_the_oldest_but_never_the_newest_for_its_size():
    store = MemoryStore()
    for age in (8, 6, 0, 0):
        session = HaloSession(store, name="shared", now=days_ago(age))
        session.ingest("tool", {}, rows(10_000, str(age)))
    assert Retention().apply(session) == ["m1"]
    assert Retention(max_bytes=25_000).apply(session) == ["m2"]
    assert Retention(max_bytes=1).apply(session) == ["m3"]
    assert live(store) == ["m4"] and store.gc().nodes == 0


def test_a_shared_proxy_applies_retention_to_its_own_session_alone(tmp_path):
    with default_store(tmp_path) as store:
        for name in ("shared", "named"):
            HaloSession(store, name=name, now=days_ago(8)).ingest("tool", {}, [name])
        with proxy(tmp_path, "--shared", "--keep-bytes", "45KB") as host:
            ids = [map_id(text_of(host.parrot(LARGE))) for _ in range(4)]
        assert (live(store), live(store, "named")) == (ids[2:], ["m2"])


@pytest.mark.parametrize("next_one", [["serve"], ["proxy", "--", sys.executable, "-c", ""]])
def test_the_next_proxy_clears_what_a_killed_one_left_and_nothing_else(tmp_path, next_one):
    with proxy(tmp_path) as alive, default_store(tmp_path) as store:
        kept = map_id(text_of(alive.parrot(LARGE)))
        [own] = store.sessions()
        with proxy(tmp_path, program=HALO) as killed:
            killed.parrot(text_result(json.dumps(rows(9_000, "left behind"))))
            killed.process.send_signal(signal.SIGKILL)
        # With no lock here, these may be running on another machine.
        for name, age in {"proxy-" + "a" * 12: 8, "proxy-" + "b" * 12: 1, "proxy-mine": 99}.items():
            HaloSession(store, name=name, now=days_ago(age)).ingest("tool", {}, [name])
        with host_of(tmp_path, *next_one):
            pass
        assert set(store.sessions()) == {own, "proxy-" + "b" * 12, "proxy-mine"}
        assert store.gc().nodes == 0
        assert alive.fetch(f"length({kept}.rows)")["value"] == 90
    assert list(tmp_path.rglob("running/*/*")) == []
