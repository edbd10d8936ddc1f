"""A large result from a typed call becomes a small map, and one query answers a question."""

import json

from halo_format_claude.raw import create_raw_halo
from holon.apps import sync_apps

halo = create_raw_halo()
result = sync_apps.orders.tools.list_orders(count=2000)

shape_map = halo.encode_result("list_orders", {"count": 2000}, result)
print(shape_map)

answer = halo.fetch(["SELECT status, count(*), sum(total) FROM m1.orders GROUP BY status"])
print(f"\nHow many orders have each status, and for how much?\n{answer}")

whole = len(json.dumps(result, separators=(",", ":")).encode())
read = len(shape_map.encode()) + len(answer.encode())
print(f"\nThe model read {read:,} bytes of {whole:,}: {whole - read:,} bytes saved.")
