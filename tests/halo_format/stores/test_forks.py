"""A process that has a store open forks, as gunicorn, Celery and multiprocessing do."""

import os
import subprocess

import pytest

from halo_format import HaloSession, open_store
from support.warm import warm_python

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")

PARENT_CLOSES = """
import multiprocessing, sys
from halo_format import HaloSession, open_store

def ingest(store, who):
    print(HaloSession(store, name="s").ingest("t", {}, [who])["id"], who, flush=True)

def worker():
    with open_store(url) as own:
        ingest(own, "worker-1")
        to_parent.send("opened"), to_parent.recv()
        ingest(own, "worker-2")
        to_parent.send("ingested"), to_parent.recv()

url, context = sys.argv[1], multiprocessing.get_context("fork")
to_parent, to_worker = context.Pipe()
store = open_store(url)
ingest(store, "parent-1")
(child := context.Process(target=worker)).start()
to_worker.recv()
store.close()
to_worker.send("closed"), to_worker.recv()
ingest(store, "parent-2")
store.close()
to_worker.send("done")
child.join()
"""

ANOTHER_THREAD_INGESTS = """
import os, signal, sys, threading, time
from halo_format import HaloSession, open_store

store, inside = open_store(sys.argv[1]), threading.Event()
session = HaloSession(store, name="s")
write = store._write

def write_slowly(*arguments):
    inside.set()
    time.sleep(0.05)
    return write(*arguments)

store._write = write_slowly
(thread := threading.Thread(target=session.ingest, args=("t", {}, ["thread"]))).start()
inside.wait()
if not (child := os.fork()):
    signal.alarm(50)
    id = session.ingest("t", {}, ["child"])["id"]
    os._exit(session.value(id) != ["child"])
assert os.waitpid(child, 0)[1] == 0
thread.join()
assert session.value("m1") == ["thread"]
assert session.audit.verify().problems == ()
"""


def run(program, url):
    done = subprocess.run([warm_python(), "-c", program, url], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_parent_that_closes_its_store_costs_a_forked_worker_nothing(lasting_url):
    acknowledged = [line.split() for line in run(PARENT_CLOSES, lasting_url).splitlines()]
    assert [id for id, _ in acknowledged] == ["m1", "m2", "m3", "m4"]
    with open_store(lasting_url) as store:
        session = HaloSession(store, name="s")
        assert [[info.id, *session.value(info.id)] for info in session.maps()] == acknowledged


def test_a_child_forked_while_another_thread_ingests_can_ingest(any_url):
    run(ANOTHER_THREAD_INGESTS, any_url)
