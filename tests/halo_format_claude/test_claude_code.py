"""The real CLI, set up by `halo-claude install` and nothing else, in an empty home folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from claude_agent_sdk import ClaudeAgentOptions

from halo_format import SQLiteStore
from halo_format.cli import default_store
from halo_format.hosts import usage
from halo_format_claude import install_halo
from support.claude_cli import claude_code, converse, isolated
from support.halo_results import answers, log, map_id, prose
from support.messages_api import call

pytestmark = pytest.mark.outside

FETCH = "mcp__halo__halo_fetch"
SERVER = """
from mcp.server import MCPServer
from support.halo_results import log
server = MCPServer("logs")
@server.tool(structured_output=False)
def get(size: int) -> str:
    return log(size, f"marker-mcp-{size}.")
server.run()
"""


def halo_claude(*words):
    subprocess.run([Path(sys.executable).with_name("halo-claude"), *words], check=True)


def large_output_and_a_fetch(*more):
    sizes = {"large.log": 25_000, "saved.log": 3_000_000}
    for name, size in sizes.items():
        Path(name).write_text(log(size, f"marker-{name}"), encoding="utf-8")
    return (
        [*(call("Bash", command=f"cat {name}") for name in sizes), *more],
        lambda seen: call(FETCH, refs=[f"grep({map_id(t)}, 'WANTED')" for t in seen.texts(0)]),
    )


def user_run():
    del os.environ["CLAUDE_CONFIG_DIR"]
    assert not list(Path.home().iterdir())
    halo_claude("install")
    Path("medium.txt").write_text(prose(5_000), encoding="utf-8")
    seen = claude_code(
        *large_output_and_a_fetch(),
        [
            call("Read", file_path=os.path.abspath("large.log")),
            call("Bash", command="cat medium.txt"),
        ],
        call("Skill", skill="halo"),
    )
    halo_claude("uninstall")
    after = claude_code(call("Bash", command="cat large.log"))
    with SQLiteStore(default_store()) as store:
        counted = usage(store, by=["tool"])
    left = [path.name for path in Path.home().glob(".claude/*")]
    return seen, after, counted, left, json.loads((Path.home() / ".claude.json").read_bytes())


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    return isolated(user_run, tmp_path_factory.mktemp("user"))


def test_large_bash_output_is_a_map_and_is_fetched_from_with_no_prompt(user):
    seen, *_ = user
    assert all(text.startswith("[halo] map") and len(text) < 3_500 for text in seen.texts(0))
    assert seen.first_turn_with("marker-large.log") == seen.first_turn_with("marker-saved.log") == 2
    [tool] = [tool for tool in seen.turns[0]["tools"] if tool["name"] == FETCH]
    assert not tool.get("defer_loading")


def test_read_and_a_medium_text_are_left_whole_and_the_skill_loads(user):
    seen, *_ = user
    read, medium = seen.texts(2)
    assert "marker-large.log" in read and prose(5_000).strip() in medium
    assert seen.first_turn_with("# Reading Halo maps") == 4


def test_the_hook_and_the_fetch_server_count_together(user):
    [bash] = user[2]
    assert (bash.tool, bash.results, bash.fetches) == (
        "Bash",
        3,
        1,
    ) and bash.saved > 3_000_000 * 0.99


def test_after_uninstall_nothing_of_halo_is_left(user):
    _, after, _, left, state = user
    assert "marker-large.log" in after.texts(0)[0] and after.first_turn_with("halo_fetch") is None
    assert not {"settings.json", "skills"} & set(left) and "mcpServers" not in state


def project_run():
    """The project has a server of its own."""
    Path("server.py").write_text(SERVER, encoding="utf-8")
    server = {"command": sys.executable, "args": ["server.py"], "alwaysLoad": True}
    files = {
        Path(".mcp.json"): {"mcpServers": {"logs": server}},
        Path(".claude/settings.local.json"): {"permissions": {"allow": ["mcp__logs"]}},
    }
    for path, value in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(value), encoding="utf-8")
    Path("read.log").write_text(log(25_000, "marker-read"), encoding="utf-8")
    halo_claude("install", "--project", "--read")
    more = [call("mcp__logs__get", size=size) for size in (25_000, 400_000)]
    return claude_code(
        *large_output_and_a_fetch(*more, call("Read", file_path=os.path.abspath("read.log"))),
        call("Read", file_path=os.path.abspath("saved.log")),
    )


def test_in_a_project_mcp_tools_and_read_get_maps_too(tmp_path):
    seen = isolated(project_run, tmp_path)
    assert [answer["ok"] for answer in answers(seen.texts(1)[0])] == [True] * 5
    for marker in ("saved.log", "mcp-25000.", "mcp-400000.", "read"):
        assert seen.first_turn_with(f"marker-{marker}") == 2
    assert seen.first_turn_with("The whole file is stored as [halo] map m6") == 3


def agent_sdk_run():
    halo_claude("install")
    halo = install_halo(ClaudeAgentOptions(setting_sources=["user"]))
    return converse(halo.options, *large_output_and_a_fetch()), default_store().exists()


def test_under_install_halo_the_installed_hook_stands_back(tmp_path):
    seen, has_stored = isolated(agent_sdk_run, tmp_path)
    assert seen.first_turn_with("marker-saved.log") == 2 and not has_stored
