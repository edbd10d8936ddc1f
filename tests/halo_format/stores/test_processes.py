"""Lasting stores, shared between processes."""

import contextlib
import subprocess

from halo_format import HaloSession, open_store
from support.halo_values import ask
from support.warm import warm_python

WRITER = """
import itertools, os, sys
from halo_format import HaloSession, open_store

url, who, dies_at = sys.argv[1], sys.argv[2], int(sys.argv[3])
store = open_store(url)
session = HaloSession(store, name="shared")
write = store._write

def write_half(nodes, *claim):
    write(dict(itertools.islice(nodes.items(), len(nodes) // 2)), *claim)
    print("stuck", flush=True)
    sys.stdin.read()
    os._exit(1)  # Its input may close before the kill arrives.

for n in range(5):
    if n == dies_at:
        store._write = write_half
    value = {"who": [who, n], "own": [f"{who} {n} {i}" for i in range(4000)], "same": "s" * 5000}
    print(session.ingest("tool", {}, value)["id"], who, n, flush=True)
"""


def test_four_writers_and_one_killed_in_mid_write_lose_nothing(lasting_url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with contextlib.ExitStack() as stack:
        victim, *others = (
            stack.enter_context(
                subprocess.Popen([warm_python(), "-c", WRITER, lasting_url, who, at], **pipes)
            )
            for who, at in zip("vabcd", ["2", "-1", "-1", "-1", "-1"], strict=True)
        )
        *acknowledged, last = (victim.stdout.readline() for _ in range(3))
        assert last == "stuck\n"
        victim.kill()
        for writer in others:
            acknowledged += writer.stdout
            assert writer.wait() == 0
    with open_store(lasting_url) as store:
        store.gc()
        session = HaloSession(store, name="shared")
        expected = {id: [who, int(n)] for id, who, n in map(str.split, acknowledged)}
        assert len(expected) == 22
        assert {info.id: session.value(f"{info.id}.who") for info in session.maps()} == expected
        assert session.audit.verify().problems == ()


def test_a_named_session_reopens_and_a_new_one_repeats_no_id(lasting_url):
    with open_store(lasting_url) as store:
        session = HaloSession(store, name="job")
        shown = session.shape_map(session.ingest("tool", {}, {"text": "x" * 9000, "n": 1})["id"])
    with open_store(lasting_url) as store:
        reopened = HaloSession(store, name="job")
        assert (reopened.shape_map("m1"), reopened.value("m1.n")) == (shown, 1)
        assert HaloSession(store).ingest("tool", {}, [2])["id"] == "m2"
        reopened.drop("m1")
    assert ask(session, "m1.n")["error"] == "MapDropped"
    session.store.close()
