"""holon-types: it generates from source, mypy names a wrong argument, and the command calls."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

shutil.rmtree("holon")
wrong = "from holon.apps import sync_apps\nsync_apps.orders.tools.lookup(id=7)\n"
Path("wrong.py").write_text(wrong, encoding="utf-8")
holon = Path(sys.executable).with_name("holon")
done = subprocess.run([holon, "types", "check", "../orders"], stdout=subprocess.PIPE, text=True)
assert done.returncode == 1, done.stdout
assert 'Argument "id" to "lookup"' in done.stdout and "Found 1 error" in done.stdout, done.stdout


def output(*arguments):
    environment = os.environ | {"HOLON_TOKEN_DIR": "tokens"}
    return subprocess.check_output([holon, *arguments], env=environment, stderr=subprocess.STDOUT)


server = "orders=stdio:" + shlex.join([sys.executable, "../orders/server.py"])
assert b"lookup(" in output("list", "orders")
assert b"42.5" in output("call", "-s", server, "orders.lookup", "id=A7")
assert b"not signed in" in output("logout", "http://localhost/mcp")
