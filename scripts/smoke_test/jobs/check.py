"""holon-types: it generates from source, and mypy names a wrong argument."""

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
