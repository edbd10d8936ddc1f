"""What `holon run` adds to a program, against one warm run of mypy on it.

The program imports a client of 188 tools (ms365), and is edited before each command, as a model's
next program would be. Each figure is the median of whole commands, interleaved.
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
PROGRAM = "from holon.apps import sync_apps\nprint(sync_apps.ms365.tools.list_calendars)\n"
HOLON = ["-m", "holon_types"]
COMMANDS = {
    "python program.py": ["program.py"],
    "mypy program.py": ["-m", "mypy", "--explicit-package-bases", "program.py"],
    "holon run program.py": [*HOLON, "run", "program.py"],
}
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def run(project, arguments):
    """The command's wall time and CPU time."""
    with Path(project, "program.py").open("a", encoding="utf-8") as program:
        program.write(PROGRAM)
    start, cpu = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, *arguments], cwd=project, check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - start, sum(os.times()[2:4]) - cpu


with tempfile.TemporaryDirectory() as project:
    run(project, [*HOLON, "types", "generate", CONTRACT])
    rounds = [[run(project, command) for command in COMMANDS.values()] for _ in range(ROUNDS + 1)]

alone, mypy, checked = medians = [
    [statistics.median(times) for times in zip(*runs, strict=True)]
    for runs in zip(*rounds[1:], strict=True)
]
print("| Warm | Time | CPU |\n|---|--:|--:|")
for name, (wall, cpu) in zip(COMMANDS, medians, strict=True):
    print(f"| `{name}` | {wall:.2f} s | {cpu:.2f} s |")
wall, cpu = ((checked[i] - alone[i]) / mypy[i] for i in (0, 1))
print(f"| What `run` adds, in runs of mypy | {wall:.2f} | {cpu:.2f} |")
print(f"\nThe first `holon run`, with an empty cache, took {rounds[0][2][1]:.1f} s of CPU.")
