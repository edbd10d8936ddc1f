"""Agent frameworks, with two published servers that `halo wrap` has wrapped."""

import json
import subprocess
from collections import Counter

import pytest

from support.data import ROOT
from support.halo_proxy import HALO
from support.programs import clean_environment, loopback_only, node, node_packages, python_with

pytestmark = pytest.mark.outside

SERVERS = [f"@modelcontextprotocol/server-{name}@2026.8.31" for name in ("filesystem", "memory")]
# LangChain's adapter needs version 1 of the SDK, and the others version 2.
ON_SDK_2 = ["pydantic-ai-slim[mcp]==2.82.0", "openai-agents==0.28.0"]
FRAMEWORKS = {
    "pydantic_ai": ON_SDK_2,
    "openai_agents": ON_SDK_2,
    "langchain": ["langchain==1.7.1", "langchain-mcp-adapters==0.3.2"],
}
KINDS = {f"customer {n}": ("shop", "school", "clinic")[n % 3] for n in range(300)}
ORDERS = [(n, f"customer {n * 7 % 320}", n * 13 % 97) for n in range(2000)]
JOIN = (
    "SELECT e.entityType, sum(o.total) FROM data({0}) o JOIN {1}.entities e ON e.name = o.customer"
    " GROUP BY 1 ORDER BY 1"
)


@pytest.fixture
def config(tmp_path):
    lines = ["id,customer,total", *(",".join(map(str, order)) for order in ORDERS)]
    (tmp_path / "orders.csv").write_text("\n".join(lines), encoding="utf-8")
    entities = [
        json.dumps({"type": "entity", "name": name, "entityType": kind, "observations": []})
        for name, kind in KINDS.items()
    ]
    (tmp_path / "memory.jsonl").write_text("\n".join(entities), encoding="utf-8")
    script = str(node_packages(*SERVERS) / "@modelcontextprotocol/server-{}/dist/index.js")
    servers = {
        "files": {"command": node(), "args": [script.format("filesystem"), str(tmp_path)]},
        "memory": {
            "command": node(),
            "args": [script.format("memory")],
            "env": {"MEMORY_FILE_PATH": str(tmp_path / "memory.jsonl")},
        },
    }
    file = tmp_path / "mcp.json"
    file.write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
    subprocess.run([*HALO, "wrap", file], env=clean_environment(tmp_path), check=True)
    return file


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_an_agent_calls_both_servers_and_joins_their_results(tmp_path, config, framework):
    plan = [
        ["read_text_file", {"path": str(tmp_path / "orders.csv")}],
        ["read_graph", {}],
        ["halo_fetch", {"refs": [JOIN]}],
    ]
    agent = [python_with(*FRAMEWORKS[framework]), "-I", ROOT / "tests/support/halo_frameworks.py"]
    done = subprocess.run(
        loopback_only(*agent, framework, config, json.dumps(plan)),
        env=clean_environment(tmp_path, LANGSMITH_TRACING="false", OTEL_SDK_DISABLED="true"),
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr[-3000:]
    seen = json.loads(done.stdout.splitlines()[-1])
    assert seen["offered"].count("halo_fetch") == 1
    orders, graph, reply = seen["results"]
    assert "files" in orders[:150] and "memory" in graph[:150] and len(orders + graph) < 6_000

    totals = Counter()
    for _, customer, total in ORDERS:
        if customer in KINDS:
            totals[KINDS[customer]] += total
    [answer] = json.loads(reply).values()
    assert answer["rows"] == sorted(map(list, totals.items()))
