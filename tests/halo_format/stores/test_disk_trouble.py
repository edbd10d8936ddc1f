"""A full disk, and a store that is deleted while it is in use."""

import subprocess
import sys

import pytest

from halo_format import HaloSession, SQLiteStore
from halo_format.tooling import KeyedSession
from support.programs import missing

ON_A_FULL_DISK = """
import contextlib, os, shutil, subprocess, sys
from halo_format import HaloSession, StoreError, open_store
url, size, is_held, *drop = sys.argv[1:]
store = open_store(url)
session = HaloSession(store, name="default")
with contextlib.suppress(StoreError):
    while True:
        session.ingest("tool", {}, os.urandom(int(size) // 2).hex())
        is_held or store.close()
is_held or store.close()
with contextlib.suppress(OSError), open("disk/filler", "wb", buffering=0) as filler:
    while filler.write(bytes(4096)):
        pass
assert shutil.disk_usage("disk").free == 0
for words in (["drop", *drop], ["gc"]):
    subprocess.run([sys.executable, "-m", "halo_format.cli", "--store", url, *words], check=True)
assert session.audit.verify().ok
print(shutil.disk_usage("disk").free)
"""


@pytest.mark.outside
@pytest.mark.parametrize(
    ("url", "size", "is_held", "drop", "freed"),
    [
        ("sqlite:disk/halo.db", 400_000, "", "m1 m2 m3", 600_000),
        ("sqlite:disk/halo.db", 3_000, "", "--all", 5_000_000),
        ("sqlite:disk/halo.db", 400_000, "yes", "--all", 5_000_000),
        ("file:disk/store", 400_000, "", "--all", 5_000_000),
    ],
)
def test_on_a_full_disk_drop_and_gc_free_space(tmp_path, url, size, is_held, drop, freed):
    (tmp_path / "disk").mkdir()
    mounted = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=6m none disk && exec "$@"',
        "-",
    ]
    if sys.platform != "linux" or subprocess.run([*mounted, "true"], cwd=tmp_path).returncode:
        missing("a small disk cannot be mounted here (unshare -m)")
    command = [*mounted, sys.executable, "-c", ON_A_FULL_DISK, url, str(size), is_held]
    printed = subprocess.check_output([*command, *drop.split()], cwd=tmp_path)
    assert int(printed.split()[-1]) > freed


@pytest.mark.skipif(sys.platform == "win32", reason="a file in use cannot be deleted there")
@pytest.mark.parametrize("pattern", ["halo.db", "halo.db*"])
def test_a_store_deleted_under_a_server_starts_afresh_for_all(tmp_path, pattern):
    path = tmp_path / "halo.db"
    ingest = (
        "import sys, halo_format as h; from halo_format.tooling import KeyedSession as K;"
        " print(K(h.SQLiteStore(sys.argv[1]), 'shared').ingest('t', {}, [10])['id'])"
    )
    with SQLiteStore(path) as store:
        server = KeyedSession(store, "shared")
        before = server.ingest("t", {}, [100])["id"]
        for each in tmp_path.glob(pattern):
            each.unlink()
        after = subprocess.check_output([sys.executable, "-c", ingest, path], text=True).strip()
        reply = server.fetch([before, after])
        assert not reply[before]["ok"] and reply[after]["value"] == [10]
    with SQLiteStore(path) as store:
        assert HaloSession(store, name="shared").audit.verify().entries == 2
