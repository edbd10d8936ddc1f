"""Contracts read from the source of published servers, against their live `tools/list`.

    uv run scripts/bench/holon_extraction.py [--misses] [NAME...]

Each server is installed into its own environment on the first run, and is started with dummy
settings in a network namespace that has only loopback. A tool matches if its name is right and
its input and output schemas demand exactly the same: keys, required keys, types and constraints.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from holon_types.errors import InputError
from holon_types.sources.python import read_source
from support.listings import difference, live_list, shape
from support.programs import clean_environment, loopback_only, python_with

IMPORT = """
import json, pathlib, sys
from holon_types.sources.python import import_source
print(json.dumps(import_source(pathlib.Path(sys.argv[1]), timeout=180).to_json()["contract"]))
"""
AWS = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
CLICKHOUSE = {"CLICKHOUSE_HOST": "127.0.0.1", "CLICKHOUSE_USER": "x", "CLICKHOUSE_PASSWORD": "x"}
MYSQL = {"MYSQL_HOST": "127.0.0.1", "MYSQL_USER": "x", "MYSQL_PASSWORD": "x", "MYSQL_DATABASE": "x"}
GOOGLE = {"GOOGLE_OAUTH_CLIENT_ID": "dummy", "GOOGLE_OAUTH_CLIENT_SECRET": "dummy"}
SDK_1 = ("mcp==1.30.0",)
OPENSEARCH = {"OPENSEARCH_URL": "http://127.0.0.1:9", "OPENSEARCH_NO_AUTH": "true"}
SERVICENOW = {
    "SERVICENOW_INSTANCE_URL": "http://127.0.0.1:9",
    "SERVICENOW_AUTH_TYPE": "basic",
    "SERVICENOW_USERNAME": "dummy",
    "SERVICENOW_PASSWORD": "dummy",
}
DUCKDB = {"MCP_READ_WRITE": "true"}
ATLASSIAN = {
    "JIRA_URL": "https://dummy.atlassian.net",
    "JIRA_USERNAME": "dummy",
    "JIRA_API_TOKEN": "dummy",
    "CONFLUENCE_URL": "https://dummy.atlassian.net/wiki",
    "CONFLUENCE_USERNAME": "dummy",
    "CONFLUENCE_API_TOKEN": "dummy",
    "TOOLSETS": "all",
}


@dataclass
class Published:
    requirement: str
    source: str
    """Its folder or file in site-packages."""
    script: str = ""
    env: dict = field(default_factory=dict)
    args: tuple = ()
    also: tuple = ()
    """Pins that it needs and doesn't declare."""

    @property
    def name(self):
        return self.requirement.partition("==")[0]


def aws(name, version):
    folder = f"awslabs/{name.replace('-', '_')}_mcp_server"
    script = f"awslabs.{name}-mcp-server"
    return Published(f"awslabs-{name}-mcp-server=={version}", folder, script, AWS)


SERVERS = [
    Published("mcp-server-git==2026.10.19", "mcp_server_git"),
    Published("mcp-server-time==2026.10.19", "mcp_server_time"),
    Published("redis-mcp-server==0.5.1", "src"),
    aws("cloudwatch", "0.3.2"),
    Published("mcp-atlassian==0.23.1", "mcp_atlassian", env=ATLASSIAN),
    aws("aws-documentation", "1.2.3"),
    Published("mcp-server-motherduck==1.1.0", "mcp_server_motherduck", env=DUCKDB),
    Published("mcp-server-fetch==2026.10.24", "mcp_server_fetch"),
    Published("mcp-clickhouse==0.7.0", "mcp_clickhouse", env=CLICKHOUSE),
    Published("excel-mcp-server==2.2.2", "excel_mcp", args=("stdio",)),
    Published("office-word-mcp-server==1.1.11", "word_document_server", "word_mcp_server"),
    aws("billing-cost-management", "0.0.42"),
    aws("eks", "0.2.1"),
    Published("arxiv-mcp-server==0.8.2", "arxiv_mcp_server"),
    Published("lean-lsp-mcp==0.32.0", "lean_lsp_mcp"),
    Published("mysql-mcp-server==0.4.4", "mysql_mcp_server", "mysql_mcp_server", MYSQL),
    Published("workspace-mcp==2.2.1", "main.py", env=GOOGLE),
    Published("duckduckgo-mcp-server==0.7.0", "duckduckgo_mcp_server"),
    aws("aws-pricing", "1.1.1"),
    aws("aws-dataprocessing", "0.2.2"),
    Published(
        "mcp-server-duckdb==1.1.0", "mcp_server_duckdb", args=("--db-path", "x.db"), also=SDK_1
    ),
    Published("blender-mcp==2.0.0", "blender_mcp", "mcp-for-blender", {"DISABLE_TELEMETRY": "1"}),
    Published("astro-airflow-mcp==0.9.1", "astro_airflow_mcp", args=("--transport", "stdio")),
    Published("notebooklm-mcp-cli==0.15.8", "notebooklm_tools", "notebooklm-mcp"),
    Published(
        "office-powerpoint-mcp-server==2.0.7", "ppt_mcp_server.py", "ppt_mcp_server", also=SDK_1
    ),
    Published("opensearch-mcp-server-py==0.12.0", "mcp_server_opensearch", env=OPENSEARCH),
    Published("mcp-yahoo-finance==0.2.0", "mcp_yahoo_finance"),
    Published("mfa-servicenow-mcp==1.25.4", "servicenow_mcp", "servicenow-mcp", SERVICENOW),
]


def measure(server, show_misses):
    python = python_with(server.requirement, *server.also)
    source = next(python.parents[1].glob("lib/*/site-packages")) / server.source
    with tempfile.TemporaryDirectory() as home:
        confined = {"env": clean_environment(home, **server.env), "cwd": home}
        script = python.with_name(server.script or server.name)
        live = {
            tool["name"]: tool
            for tool in live_list(loopback_only(script, *server.args), **confined)["tools"]
        }
        command = loopback_only(sys.executable, "-c", IMPORT, source)
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **confined)
    imported = json.loads(done.stdout)["tools"] if done.returncode == 0 else []

    started = time.process_time()
    try:
        contract = read_source(source)
        tools, gaps = contract.tools, contract.gaps
    except InputError as error:
        tools, gaps = (), (f"all is missing: {error}",)
    seconds = time.process_time() - started

    read = {tool.name: tool.to_json() for tool in tools}
    verdicts = {n: difference(shape(read[n]), shape(live[n])) for n in live if n in read}
    misses = {n: why for n in live if (why := verdicts.get(n, "not found"))}
    unwarned = [name for name in misses if not is_warned(live[name], name in read, gaps)]
    extra = [tool.name for tool in tools if tool.name not in live and not tool.condition]
    if show_misses:
        notes = [f"missed {n}: {why}" for n, why in misses.items()]
        notes += [f"no warning for {name}" for name in unwarned] + [f"extra {n}" for n in extra]
        for note in (*notes, *gaps, *done.stderr.splitlines()[-1:]):
            print(f"{server.name}: {note}", file=sys.stderr)
    return {
        "Live tools": len(live),
        "Read: match": len(live) - len(misses),
        "Misses without a warning": len(unwarned),
        "Not live, yet not marked conditional": len(extra),
        "Warnings": len(gaps),
        "Read: CPU s": seconds,
        "--import: match": sum(
            tool["name"] in live and shape(tool) == shape(live[tool["name"]]) for tool in imported
        ),
    }


def is_warned(tool, was_read, gaps):
    """Whether a warning names the tool or a class in it, or owns up to what happened to it."""
    if not was_read:
        return any("missing" in gap for gap in gaps)
    text = json.dumps(tool)
    for gap in gaps:
        named = re.search(r": tool ([^\s,:]+)|: (\w+)[.:]", gap)
        if "hide or change" in gap or (named and named[1] and tool["name"].endswith(named[1])):
            return True
        if named and named[2] and f'"{named[2]}"' in text:
            return True
    return False


def print_row(name, figures):
    cells = (f"{value:.1f}" if isinstance(value, float) else str(value) for value in figures)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", help="only the servers whose names hold these words")
    parser.add_argument("--misses", action="store_true", help="explain each miss, on stderr")
    options = parser.parse_args()
    chosen = [s for s in SERVERS if not options.names or any(n in s.name for n in options.names)]
    totals = {}
    for server in chosen:
        figures = measure(server, options.misses)
        if not totals:
            print_row("Server", figures)
            print("|---|" + "---:|" * len(figures))
        print_row(server.requirement.replace("==", " "), figures.values())
        totals = {column: totals.get(column, 0) + value for column, value in figures.items()}
    print_row("**All**", totals.values())
    read, imported = (
        totals[key] / totals["Live tools"] for key in ("Read: match", "--import: match")
    )
    print(f"\nReading matches {read:.1%} of the tools, and --import {imported:.1%}.")


if __name__ == "__main__":
    main()
