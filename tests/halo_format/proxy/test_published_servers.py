"""The official client and the Claude CLI, through the proxy, to the official example servers."""

import collections
import functools
import json
import subprocess
import sys
from pathlib import Path

import pytest
from claude_agent_sdk import ClaudeAgentOptions
from mcp import types

from support.claude_cli import converse, isolated
from support.data import ROOT, shared
from support.halo_proxy import HALO, connected, fetched
from support.halo_results import answers, map_id, rows, wanted_note
from support.halo_wire import host_of, text_of
from support.messages_api import call
from support.programs import clean_environment, loopback_only, node, node_packages
from support.servers import free_port, listening

pytestmark = [pytest.mark.anyio, pytest.mark.outside]

SERVERS = [
    f"@modelcontextprotocol/server-{name}@2026.8.31" for name in ("everything", "filesystem")
]


def fetching_with(tool):
    return lambda seen: call(tool, refs=[wanted_note(map_id(seen.texts(0)[0]))])


def proxied(name, *args, options=()):
    script = node_packages(*SERVERS) / f"@modelcontextprotocol/server-{name}/dist/index.js"
    return [*HALO, "proxy", *options, "--", node(), str(script), *args]


async def test_a_question_about_a_large_real_file_takes_one_fetch(tmp_path):
    payloads = shared("payloads")
    matches = json.loads((payloads / "football.json").read_bytes())
    log = (payloads / "ci-job.log").read_bytes()
    command = loopback_only(*proxied("filesystem", payloads, tmp_path, options=["--by-reference"]))

    async with connected(command, clean_environment(tmp_path)) as client:

        async def read(name):
            result = await client.call_tool("read_text_file", {"path": str(payloads / name)})
            assert len(result.model_dump_json()) < 7_000
            return map_id(result.content[0].text)

        counts = await fetched(client, f"count_by({await read('football.json')}, &division)")
        assert counts == collections.Counter(match["division"] for match in matches)

        copy = {"path": str(tmp_path / "copy.log"), "content": {"$halo": await read("ci-job.log")}}
        assert not (await client.call_tool("write_file", copy)).is_error
        assert (tmp_path / "copy.log").read_bytes() == log

        refused = await client.call_tool("read_text_file", {"path": str(tmp_path / "absent")})
        assert refused.is_error and "ENOENT" in refused.content[0].text


async def test_everything_else_passes(tmp_path):
    questions, progress = [], []

    async def decline(context, params):
        questions.append(params.message)
        return types.ElicitResult(action="decline")

    async def note(done, total, message):
        progress.append(done)

    environment = clean_environment(tmp_path)
    command = loopback_only(*proxied("everything", "stdio"))
    async with connected(command, environment, elicitation_callback=decline) as client:
        assert "halo_fetch" in [tool.name for tool in (await client.list_tools()).tools]

        assert (await client.call_tool("echo", {"message": "hi"})).content[0].text == "Echo: hi"
        long = await client.call_tool("echo", {"message": "ho " * 6000})
        assert await fetched(client, f"length({map_id(long.content[0].text)})") == 18_006

        weather = await client.call_tool("get-structured-content", {"location": "Chicago"})
        assert weather.structured_content.keys() == {"temperature", "conditions", "humidity"}
        image = await client.call_tool("get-tiny-image")
        assert [block.type for block in image.content] == ["text", "image", "text"]

        steps = {"duration": 0.3, "steps": 3}
        await client.call_tool("trigger-long-running-operation", steps, progress_callback=note)
        assert progress[:2] == [1, 2]

        declined = await client.call_tool("trigger-elicitation-request")
        assert len(questions) == 1 and "declined" in declined.content[0].text

        resource = (await client.list_resources()).resources[0]
        assert "[halo]" not in (await client.read_resource(resource.uri)).contents[0].text
        assert (await client.get_prompt("simple-prompt")).messages[0].role == "user"


def claude_run():
    file = Path("rows.json").resolve()
    file.write_text(json.dumps(rows(3_000_000, "marker-file")), encoding="utf-8")
    program, *args = json.loads(Path("../command.json").read_bytes())
    options = ClaudeAgentOptions(
        mcp_servers={"files": {"command": program, "args": args, "alwaysLoad": True}},
        allowed_tools=["mcp__files"],
        env={"MCP_TIMEOUT": "120000", "MCP_CONNECT_TIMEOUT_MS": "120000"},
    )
    read = call("mcp__files__read_text_file", path=str(file))
    return converse(options, read, fetching_with("mcp__files__halo_fetch"))


def test_the_claude_cli_as_host_accepts_a_map_and_fetches_from_it(tmp_path):
    command = proxied("filesystem", str(tmp_path))
    (tmp_path / "command.json").write_text(json.dumps(command), encoding="utf-8")
    seen = isolated(claude_run, tmp_path)
    assert "[halo] map" in seen.texts(0)[0]
    assert answers(seen.texts(1)[0])[0]["ok"]
    assert seen.first_turn_with("marker-file") == 2


def restarts_run(transport, path):
    """Runs where there is only loopback, since the server listens on every address."""
    script = node_packages(*SERVERS) / "@modelcontextprotocol/server-everything/dist/index.js"
    port, home = free_port(), Path.cwd()
    server = functools.partial(
        listening, [node(), script, transport], port, env=clean_environment(home, PORT=str(port))
    )
    with host_of(home, "proxy", f"http://127.0.0.1:{port}/{path}") as host:

        def echo(message):
            host.tell("tools/call", "echo", name="echo", arguments={"message": message})
            return text_of(next(each for each in iter(host.read, None) if each.get("id") == "echo"))

        with server():
            host.shake_hands()
            stored = map_id(echo("ho " * 6000))
        with server():
            assert echo("cut \ud83d") == "Echo: cut \ud83d"
            host.tell(
                "tools/call", "fetch", name="halo_fetch", arguments={"refs": [f"length({stored})"]}
            )
            assert b"18006" in host.process.communicate()[0]


@pytest.mark.parametrize("place", [("streamableHttp", "mcp"), ("sse", "sse")], ids=lambda p: p[0])
def test_a_published_server_at_a_url_may_restart(tmp_path, place):
    node_packages(*SERVERS)
    code = f"import runpy; runpy.run_path({__file__!r})['restarts_run'](*{place!r})"
    environment = clean_environment(tmp_path, PYTHONPATH=str(ROOT / "tests"))
    subprocess.run(
        loopback_only(sys.executable, "-c", code), env=environment, cwd=tmp_path, check=True
    )


def wrapped_run():
    file = Path("rows.json").resolve()
    file.write_text(json.dumps(rows(300_000, "marker-file")), encoding="utf-8")
    servers = json.loads(Path("../mcp.json").read_bytes())["mcpServers"]
    options = ClaudeAgentOptions(
        mcp_servers=servers,
        allowed_tools=["mcp__files__read_text_file", "mcp__halo__halo_fetch"],
        env={"MCP_TIMEOUT": "120000", "MCP_CONNECT_TIMEOUT_MS": "120000"},
    )
    read = call("mcp__files__read_text_file", path=str(file))
    return converse(options, read, fetching_with("mcp__halo__halo_fetch"))


def test_the_claude_cli_uses_a_wrapped_config_under_the_same_tool_names(tmp_path):
    *_, program, script = proxied("filesystem")
    files = {"command": program, "args": [script, str(tmp_path)], "alwaysLoad": True}
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"files": files}}), encoding="utf-8")
    subprocess.run([*HALO, "wrap", config], env=clean_environment(tmp_path), check=True)
    seen = isolated(wrapped_run, tmp_path)
    assert "[halo] map" in seen.texts(0)[0]
    assert seen.first_turn_with("marker-file") == 2
