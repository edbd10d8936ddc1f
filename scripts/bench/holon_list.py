"""What `holon list` costs from a lock of 188 tools (ms365), against `import mcp`.

Each figure is the median of whole commands, interleaved, with bytecode cached.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONTRACT = Path(__file__).resolve().parents[3] / "shared/data/contracts/ms365.json"
ROUNDS = 7
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
HOLON = ["-m", "holon_types"]
COMMANDS = {
    'python -c "import mcp"': ["-c", "import mcp"],
    "holon list": [*HOLON, "list"],
    "holon list ms365.list_calendars": [*HOLON, "list", "ms365.list_calendars"],
    "holon list --json": [*HOLON, "list", "--json"],
}


def run(project, arguments):
    """The command's wall time and CPU time."""
    start, cpu = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, *arguments], cwd=project, check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - start, sum(os.times()[2:4]) - cpu


with tempfile.TemporaryDirectory() as project:
    run(project, [*HOLON, "types", "generate", CONTRACT])
    rounds = [[run(project, command) for command in COMMANDS.values()] for _ in range(ROUNDS + 1)]

medians = [
    [statistics.median(times) for times in zip(*runs, strict=True)]
    for runs in zip(*rounds[1:], strict=True)
]
print("| 188 tools | Time | CPU | Of `import mcp` |\n|---|--:|--:|--:|")
for name, (wall, cpu) in zip(COMMANDS, medians, strict=True):
    print(f"| `{name}` | {wall:.2f} s | {cpu:.2f} s | {wall / medians[0][0]:.0%} |")
