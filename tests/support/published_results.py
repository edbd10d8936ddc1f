"""Results of six published servers, run over the public payloads and this project's own history."""

import csv
import functools
import http.server
import json
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from support.data import ROOT, shared
from support.programs import (
    clean_environment,
    loopback_only,
    missing,
    node,
    node_packages,
    program,
    python_with,
)

_NODE_SERVERS = ["@modelcontextprotocol/server-filesystem@2026.8.31", "@playwright/mcp@0.0.86"]
_COMMIT = "fe5a077"
"""The first release, so that the results stay the same."""
_PORT = 8765
"""Free, since the servers run in a network namespace of their own."""


def collect(folder):
    """`{label: {"server", "tool", "arguments", "result"}}`. Files are made in `folder`."""
    payloads = shared("payloads")
    if not (ROOT / ".git").exists():
        missing("the project's git history is absent")
    _make_files(folder, payloads)
    plan = _plan(folder, payloads)
    (folder / "plan.json").write_text(json.dumps(plan), encoding="utf-8")
    environment = clean_environment(folder, PYTHONPATH=str(ROOT / "tests"))
    command = loopback_only(sys.executable, "-m", __name__)
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=280)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads((folder / "results.json").read_bytes())


def git(folder, *arguments):
    command = [program("git"), "-C", folder / "repository", *arguments]
    return subprocess.check_output(command, encoding="utf-8")


def _make_files(folder, payloads):
    subprocess.run([program("git"), "clone", "--quiet", ROOT, folder / "repository"], check=True)
    git(folder, "checkout", "--quiet", _COMMIT)
    with (payloads / "airports.csv").open(encoding="utf-8", newline="") as file:
        _, *airports = csv.reader(file)
    database = sqlite3.connect(folder / "airports.db")
    with database:
        database.execute(
            "CREATE TABLE airports (iata, name, city, state, country, lat REAL, lon REAL)"
        )
        database.executemany("INSERT INTO airports VALUES (?, ?, ?, ?, ?, ?, ?)", airports)
    database.close()

    site = folder / "site"
    site.mkdir()
    (site / "airports.csv").write_bytes((payloads / "airports.csv").read_bytes())
    (site / "emoji.json").write_bytes((payloads / "emoji.json").read_bytes())
    sections = {}
    for emoji in json.loads((payloads / "emoji.json").read_bytes())[::4]:
        line = "<p>{emoji} is the {description}, since iOS {ios_version}.</p>".format(**emoji)
        sections.setdefault(emoji["category"], []).append(line)
    body = "\n".join(f"<h2>{name}</h2>\n" + "\n".join(lines) for name, lines in sections.items())
    page = f"<!doctype html><meta charset=utf-8><title>Emoji</title><h1>Emoji</h1>\n{body}"
    (site / "emoji.html").write_text(page, encoding="utf-8")


def _plan(folder, payloads):
    """For each server, its command and its calls by label."""
    modules = node_packages(*_NODE_SERVERS)
    repository, site = folder / "repository", f"http://127.0.0.1:{_PORT}"
    in_git = {"repo_path": str(repository)}
    football = f"read_json_auto('{payloads / 'football.json'}')"

    def script(name, *requirements):
        return str(python_with(*requirements).with_name(name))

    def read(path):
        return "read_text_file", {"path": str(path)}

    def fetch(name, **more):
        return "fetch", {"url": f"{site}/{name}", "max_length": 900_000, **more}

    plan = {
        "git": (
            [script("mcp-server-git", "mcp-server-git==2026.10.19")],
            {
                "git log": ("git_log", {**in_git, "max_count": 60}),
                "git diff": ("git_diff", {**in_git, "target": "HEAD~8"}),
            },
        ),
        "files": (
            [
                node(),
                modules / "@modelcontextprotocol/server-filesystem/dist/index.js",
                folder,
                payloads,
            ],
            {
                "airports": read(payloads / "airports.csv"),
                "ci log": read(payloads / "ci-job.log"),
                "earthquakes": read(payloads / "earthquakes.json"),
                "issues": read(payloads / "github-issues-pages.json"),
                "replica sets": read(payloads / "k8s-replicasets.json"),
                "manual": read(repository / "docs/performance.md"),
                "pyproject": read(repository / "pyproject.toml"),
                "source": read(
                    repository / "packages/halo-format/src/halo_format/_values/layout.py"
                ),
                "tree": ("directory_tree", {"path": str(repository / "packages")}),
                "listing": (
                    "search_files",
                    {"path": str(repository / "tests"), "pattern": "**/*.py"},
                ),
            },
        ),
        "sqlite": (
            [
                script("mcp-server-sqlite", "mcp-server-sqlite==2025.4.25", "mcp<2"),
                "--db-path",
                "airports.db",
            ],
            {"sqlite rows": ("read_query", {"query": "SELECT * FROM airports"})},
        ),
        "motherduck": (
            [
                script("mcp-server-motherduck", "mcp-server-motherduck==1.1.0"),
                "--db-path",
                ":memory:",
                "--read-write",
            ],
            {"duckdb rows": ("execute_query", {"sql": f"SELECT * FROM {football} LIMIT 250"})},
        ),
        # Its only site is ours, on the namespace's loopback.
        "fetch": (
            [
                script("mcp-server-fetch", "mcp-server-fetch==2026.10.24"),
                "--ignore-robots-txt",
                "--allow-private-ips",
            ],
            {
                "fetched csv": fetch("airports.csv"),
                "fetched json": fetch("emoji.json"),
                "fetched html": fetch("emoji.html", raw=True),
            },
        ),
        "playwright": (
            [
                node(),
                modules / "@playwright/mcp/cli.js",
                "--headless",
                "--isolated",
                "--no-sandbox",
                "--executable-path",
                program("chromium", "google-chrome"),
            ],
            {
                "": ("browser_navigate", {"url": f"{site}/emoji.html"}),
                "snapshot": ("browser_snapshot", {}),
            },
        ),
    }
    return {name: ([*map(str, command)], calls) for name, (command, calls) in plan.items()}


async def _call_all(plan):
    results = {}

    async def call(server, command, calls):
        parameters = StdioServerParameters(command=command[0], args=command[1:])
        async with Client(parameters, mode="legacy") as client:
            for label, (tool, arguments) in calls.items():
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, (label, result)
                wire = result.model_dump(mode="json", by_alias=True, exclude_none=True)
                results[label] = {
                    "server": server,
                    "tool": tool,
                    "arguments": arguments,
                    "result": wire,
                }

    async with anyio.create_task_group() as group:
        for server, (command, calls) in plan.items():
            group.start_soon(call, server, command, calls)
    return {label: results[label] for _, calls in plan.values() for label in calls if label}


if __name__ == "__main__":
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="site")
    web = http.server.ThreadingHTTPServer(("127.0.0.1", _PORT), handler)
    threading.Thread(target=web.serve_forever, daemon=True).start()
    collected = anyio.run(_call_all, json.loads(Path("plan.json").read_bytes()))
    Path("results.json").write_text(json.dumps(collected), encoding="utf-8")
