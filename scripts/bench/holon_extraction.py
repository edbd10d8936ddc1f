"""Contracts read from the source of published servers, against their live `tools/list`.

    uv run scripts/bench/holon_extraction.py [--unseen] [--import] [--misses] [NAME...]

On the first run each server is installed into its own environment, and is started with dummy
settings in a network namespace that has only loopback. Its list is kept, so later runs only read
source. A tool matches if its name is right and its input and output schemas demand exactly the
same: keys, required keys, types and constraints.
"""

import argparse
import json
import re
import shlex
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

HOLON = Path(sys.executable).with_name("holon")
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
UNSEEN = [
    Published("ableton-mcp==1.4.5", "MCP_Server", env={"DISABLE_TELEMETRY": "true"}),
    Published(
        "awslabs-amazon-bedrock-agentcore-mcp-server==0.2.1",
        "awslabs/amazon_bedrock_agentcore_mcp_server",
        "awslabs.amazon-bedrock-agentcore-mcp-server",
        env=AWS,
    ),
    Published(
        "awslabs-aws-location-mcp-server==2.1.1",
        "awslabs/aws_location_server",
        "awslabs.aws-location-mcp-server",
        env=AWS,
    ),
    Published(
        "awslabs-memcached-mcp-server==1.1.1",
        "awslabs/memcached_mcp_server",
        "awslabs.memcached-mcp-server",
        env=AWS,
    ),
    Published(
        "awslabs-redshift-mcp-server==0.1.2",
        "awslabs/redshift_mcp_server",
        "awslabs.redshift-mcp-server",
        env=AWS,
    ),
    Published("cli-mcp-server==0.2.5", "cli_mcp_server", env={"ALLOWED_DIR": "."}, also=SDK_1),
    Published("code-review-graph==2.3.9", "code_review_graph", args=("serve",)),
    Published(
        "mcpforunityserver==10.3.0", "main.py", "mcp-for-unity", env={"DISABLE_TELEMETRY": "true"}
    ),
    Published(
        "minimax-coding-plan-mcp==0.0.5",
        "minimax_mcp",
        env={"MINIMAX_API_KEY": "dummy", "MINIMAX_API_HOST": "http://127.0.0.1:9"},
    ),
    Published("web-forager==4.0.0", "web_forager", args=("serve",)),
]
"""The servers of the first-contact figure. To measure that afresh, list ten new ones."""


def live_tools(server, python, confined):
    kept = python.parents[2] / "tools.json"
    if not kept.exists():
        command = loopback_only(python.with_name(server.script or server.name), *server.args)
        kept.write_text(json.dumps(live_list(command, **confined)["tools"]), encoding="utf-8")
    return {tool["name"]: tool for tool in json.loads(kept.read_text(encoding="utf-8"))}


def imported_tools(source, is_warned_of, confined):
    """The tools from `--import`: where reading warns, from the very command that it offers."""

    def holon(words):
        command = loopback_only(HOLON, *words)
        return subprocess.run(command, capture_output=True, encoding="utf-8", **confined)

    words = ["types", "generate", "--timeout", "180", "--contract", str(source)]
    if is_warned_of:
        [offered] = set(re.findall(r": holon (types .*)", holon(words).stderr))
        done = holon(shlex.split(offered))
    else:
        done = holon([*words, "--import"])
    print(done.stderr, end="", file=sys.stderr)
    return json.loads(done.stdout)["contract"]["tools"] if done.returncode == 0 else []


def measure(server, options, home):
    python = python_with(server.requirement, *server.also)
    source = next(python.parents[1].glob("lib/*/site-packages")) / server.source
    confined = {"env": clean_environment(home, **server.env), "cwd": home}
    live = live_tools(server, python, confined)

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
    if options.misses:
        notes = [f"missed {n}: {why}" for n, why in misses.items()]
        notes += [f"no warning for {name}" for name in unwarned] + [f"extra {n}" for n in extra]
        for note in (*notes, *gaps):
            print(f"{server.name}: {note}", file=sys.stderr)
    figures = {
        "Live tools": len(live),
        "Read: match": len(live) - len(misses),
        "Misses without a warning": len(unwarned),
        "Not live, yet not marked conditional": len(extra),
        "Warnings": len(gaps),
        "Read: CPU s": seconds,
    }
    if options.imports:
        figures["--import: match"] = sum(
            tool["name"] in live and shape(tool) == shape(live[tool["name"]])
            for tool in imported_tools(source, bool(gaps), confined)
        )
    return figures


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
    parser.add_argument("--unseen", action="store_true", help="the first-contact servers")
    parser.add_argument("--import", action="store_true", dest="imports", help="measure it too")
    options = parser.parse_args()
    servers = UNSEEN if options.unseen else SERVERS
    chosen = [s for s in servers if not options.names or any(n in s.name for n in options.names)]
    totals = {}
    for server in chosen:
        with tempfile.TemporaryDirectory() as home:
            figures = measure(server, options, home)
        if not totals:
            print_row("Server", figures)
            print("|---|" + "---:|" * len(figures))
        print_row(server.requirement.replace("==", " "), figures.values())
        totals = {column: totals.get(column, 0) + value for column, value in figures.items()}
    print_row("**All**", totals.values())
    for column in (column for column in totals if column.endswith(": match")):
        print(f"\n{column} {totals[column] / totals['Live tools']:.1%} of the tools.")


if __name__ == "__main__":
    main()
