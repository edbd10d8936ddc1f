"""Real commands of a day's coding, and what a model needs of each one's output.

They run in a checkout of this project at one commit, and in two small projects that fail.
"""

import os
import subprocess
import sys
from pathlib import Path

COMMIT = "108bd98"
WHOLE = None
PYTEST = "python -m pytest -p no:cacheprovider -c /dev/null --rootdir ."
SUMMARY = r"\d+ (passed|failed)"
# A command, and a regex for the lines that the model needs.
COMMANDS = [
    ("git status", WHOLE),
    ("git log -15", WHOLE),
    ("git log --oneline -400", WHOLE),
    ("git log --stat -12", WHOLE),
    ("git log --stat -150", r"_relay\.py"),
    ("git show 7445659", WHOLE),
    ("git show 84f93d1", WHOLE),
    ("git show 2875a30", WHOLE),
    ("git diff HEAD~10 -- docs", WHOLE),
    ("git diff HEAD~12", r"^diff --git"),
    ("git diff --stat fe5a077", r"files changed"),
    ("git blame README.md", r"Try Halo"),
    ("cat pyproject.toml", WHOLE),
    ("cat docs/halo-queries.md", WHOLE),
    ("cat tests/fixtures/formats/holon/holon.lock", WHOLE),
    ("git ls-files", r"_stores/"),
    ("git ls-files packages", WHOLE),
    ("find tests -name '*.py'", WHOLE),
    ("ls -lR packages/holon-sh", r"pool\.py"),
    ("grep -rn 'raise HaloError' packages", WHOLE),
    ("grep -rn 'import json' packages tests", WHOLE),
    ("grep -rn 'def ' packages/halo-format/src/halo_format/_sql", r"def run"),
    ("ruff check --no-cache packages", WHOLE),
    ("ruff check --no-cache --select ARG packages", r"^Found \d+"),
    ("ruff check --no-cache --select D --output-format concise packages/holon-view", r"^Found \d+"),
    ("ruff format --no-cache --diff --line-length 80 packages/holon-sh/src/holon/auth", r"^--- "),
    ("cd shop && mypy --strict --cache-dir /dev/null test_prices.py", r"^Found \d+"),
    (f"cd shop && {PYTEST} -q test_prices.py", SUMMARY),
    (f"cd shop && {PYTEST} -v test_prices.py", SUMMARY),
    (f"cd shop && {PYTEST} -q test_cart.py -k 'n7]'", WHOLE),
    (f"cd shop && {PYTEST} -v test_prices.py test_cart.py", rf"^FAILED|{SUMMARY}"),
    (f"cd shop && {PYTEST} -v test_cart.py", WHOLE),
    ("cd shop && python -m unittest -v test_stock", r"^(ERROR|FAIL):|^FAILED"),
    ("cd c && make clean good", r"^Built"),
    ("cd c && make -k clean all", r"error|Error"),
]
PROJECTS = {
    "shop/test_prices.py": "".join(
        f"def test_price_of_item_{n}_is_rounded_to_cents():\n    assert round({n} / 8, 2) >= 0\n"
        for n in range(320)
    ),
    "shop/test_cart.py": """import pytest
@pytest.mark.parametrize("count", range(260), ids="n{}".format)
def test_total(count):
    cart = {"total": count * 3 + (count % 60 == 7), "items": count}
    assert cart == {"total": count * 3, "items": count}
""",
    "shop/test_stock.py": "import unittest\nclass Stock(unittest.TestCase):\n"
    + "".join(
        f"    def test_level_{n}(self):\n        self.assertTrue(1 / ({n} - 200))\n"
        for n in range(400)
    ),
    "c/Makefile": """CFLAGS = -Wall -Wextra
GOOD = $(patsubst %.c,%.o,$(wildcard part*.c))
all: $(wordlist 1,20,$(GOOD)) broken.o $(GOOD)
good: $(GOOD)
\t@echo Built
clean:
\t@rm -f *.o
""",
    "c/broken.c": "int total(void) { return subtotal; }\n",
    **{f"c/part{n}.c": f"int f{n}(int a, int b) {{ int c; return a; }}\n" for n in range(40)},
}


def captured(repository, folder):
    """Each command, what is needed of it, its status and its output."""
    subprocess.run(["git", "clone", "-q", repository, folder], check=True)
    subprocess.run(["git", "checkout", "-q", COMMIT], cwd=folder, check=True)
    for name, text in PROJECTS.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    for command, needed in COMMANDS:
        done = subprocess.run(command, shell=True, cwd=folder, env=env, **merged)
        yield command.replace(PYTEST, "pytest"), needed, done.returncode, done.stdout
