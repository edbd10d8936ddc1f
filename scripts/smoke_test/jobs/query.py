"""halo-format: the command stores a file, and the library answers paths and SQL from a store."""

import json
import subprocess
import sys
from pathlib import Path

from halo_format import HaloSession, SQLiteStore

rows = [{"id": number} for number in range(5000)]
session = HaloSession(SQLiteStore("library.db"))
session.ingest("rows", {}, rows)
assert session.fetch(["length(m1)"]) == {"length(m1)": {"ok": True, "value": 5000}}

Path("rows.json").write_text(json.dumps(rows), encoding="utf-8")
halo, store = Path(sys.executable).with_name("halo"), ["--store", "sqlite:command.db"]
assert b'[halo] map "m1"' in subprocess.check_output([halo, "encode", "rows.json", *store])
assert b"4999" in subprocess.check_output([halo, "fetch", "max(m1[].id)", *store])

for text in ("id,n\n1,2\n3,5\n", "- id: 1\n  n: 2\n- id: 3\n  n: 5\n", "[[r]]\nn = 7\n"):
    id = session.ingest("text", {}, text)["id"]
    table = f"data({id}).r" if text.startswith("[") else f"data({id})"
    assert session.value(f"SELECT sum(n) AS n FROM {table}") == [{"n": 7}]
