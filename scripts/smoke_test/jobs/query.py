"""halo-format: the command stores a file, and the library answers a query from a store."""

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
