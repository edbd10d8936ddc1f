"""holon-sh: a committed client calls a server over stdio."""

import sys

import holon.testing  # noqa: F401
from holon.apps import create_sync_apps

apps = create_sync_apps({"orders": {"command": sys.executable, "args": ["../orders/server.py"]}})
assert apps.orders.tools.lookup(id="A7")["total"] == 42.5
