"""What generating, importing and checking cost for the largest real contract (ms365, 188 tools).

Each figure is the median wall time of whole commands, interleaved, with bytecode cached.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONTRACT = Path(__file__).resolve().parents[3] / "shared/data/contracts/ms365.json"
ROUNDS = 9
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
HOLON = ["-m", "holon_types", "types"]
IMPORTS = """
import time
start = time.perf_counter()
import mcp
middle = time.perf_counter()
import holon.apps
print(middle - start, time.perf_counter() - middle)
"""


def run(project, *arguments):
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, *arguments], cwd=project, encoding="utf-8")
    return time.perf_counter() - start, output


def one_round(fresh, warm):
    shutil.rmtree(fresh, ignore_errors=True)
    fresh.mkdir()
    return [
        run(fresh, *HOLON, "generate", CONTRACT)[0],
        float(run(warm, "-c", IMPORTS.replace("import mcp", ""))[1].split()[1]),
        *map(float, run(warm, "-c", IMPORTS)[1].split()),
        run(warm, "-m", "mypy", "--explicit-package-bases", "--check-untyped-defs", ".")[0],
        run(warm, *HOLON, "check")[0],
    ]


with tempfile.TemporaryDirectory() as scratch:
    fresh, warm = Path(scratch, "fresh"), Path(scratch, "warm")
    warm.mkdir()
    program = "from holon.apps import sync_apps\n\nsync_apps.ms365.tools.list_calendars()\n"
    (warm / "main.py").write_text(program, encoding="utf-8")
    first_check = run(warm, *HOLON, "check", CONTRACT)[0]
    rounds = [one_round(fresh, warm) for _ in range(ROUNDS + 1)][1:]

generate, whole, mcp, module, mypy, check = map(statistics.median, zip(*rounds, strict=True))
print(f"""\
| ms365.json | Time | Against |
|---|--:|---|
| `holon types generate`, in an empty project | {generate:.2f} s | |
| `import holon.apps`, with the SDK that it loads | {whole:.2f} s | |
| the same, once `mcp` is loaded | {module * 1000:.0f} ms | \
{module / mcp:.1%} of `import mcp` ({mcp:.2f} s) |
| a warm mypy | {mypy:.2f} s | |
| a repeated `holon types check` | {check:.2f} s | \
{check / (generate + 1.5 * mypy):.0%} of one generate plus 1.5 warm mypy runs |
| the first `holon types check` | {first_check:.1f} s | |""")
