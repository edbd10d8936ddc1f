"""A large result from a typed call becomes a small map, and one query answers a question."""

import json

from halo_format import HaloSession
from holon.apps import sync_apps

session = HaloSession()
result = sync_apps.orders.tools.list_orders(count=2000)

stored = session.ingest("list_orders", {"count": 2000}, result)
shape_map = session.shape_map(stored["id"])
print(shape_map)

reply = session.fetch(["SELECT status, count(*), sum(total) FROM m1.orders GROUP BY status"])
answer = json.dumps(reply, separators=(",", ":"))
print(f"\nHow many orders have each status, and for how much?\n{answer}")

whole = len(json.dumps(result, separators=(",", ":")).encode())
read = len(shape_map.encode()) + len(answer.encode())
print(f"\nThe model read {read:,} bytes of {whole:,}: {whole - read:,} bytes saved.")
