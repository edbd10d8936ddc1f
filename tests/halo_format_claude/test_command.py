"""`halo-claude`, on settings in a scratch home folder."""

import io
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from halo_format import HaloSession, SQLiteStore
from halo_format import cli as halo
from halo_format.hosts import DEFAULT_THRESHOLD, Gate, usage
from halo_format_claude import _command
from support.data import ROOT
from support.halo_results import log, map_id

FETCH = "mcp__halo__halo_fetch"
SETTINGS, STATE = ".claude/settings.json", ".claude.json"
MINE = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}
BUSY = {
    "model": "é",
    "permissions": {"allow": ["Read"], "deny": []},
    "hooks": {"PostToolUse": [MINE]},
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "XDG_DATA_HOME", "HALO_STORE", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    home = tmp_path / "Ann's home"
    home.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        assert _command.main(list(words)) == status
        return "".join(capsys.readouterr())

    return run


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())


def read(name):
    return json.loads(Path(name).read_bytes())


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def hook_words(settings=SETTINGS):
    return shlex.split(read(settings)["hooks"]["PostToolUse"][-1]["hooks"][0]["command"])


@pytest.mark.parametrize("scope", ["--user", "--project"])
@pytest.mark.parametrize(
    "settings",
    [
        None,
        "{}",
        {"permissions": {"allow": []}, "hooks": {}, "enabledMcpjsonServers": []},
        {"permissions": {"allow": [FETCH]}},
        BUSY,
        json.dumps(BUSY, indent=4) + "\n",
        "\ufeff" + json.dumps(BUSY, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
    ],
    ids=["absent", "empty", "empty-parts", "permitted", "one-line", "indented", "windows"],
)
def test_uninstall_gives_back_the_same_bytes_and_each_is_harmless_twice(run, scope, settings):
    changed = SETTINGS if scope == "--user" else ".claude/settings.local.json"
    if settings is not None:
        write(changed, settings)
        for servers in (STATE, ".mcp.json"):
            write(servers, {"mcpServers": {"mine": {"command": "x", "env": {"KEY": "secret"}}}})
    before = snapshot()
    assert "Would write" in run("install", scope, "--dry-run") and snapshot() == before
    run("install", scope, "--read", "--threshold", "9")
    assert "7 days" in run("install", scope)
    installed = snapshot()
    assert read(changed)["permissions"]["allow"].count(FETCH) == 1
    assert json.dumps(read(changed)).count("halo-claude") == 1
    assert b"secret" not in Path(".claude/skills/halo/.installed.json").read_bytes()
    assert "already" in run("install", scope) and snapshot() == installed
    assert "Would take" in run("uninstall", scope, "--dry-run") and snapshot() == installed
    run("uninstall", scope)
    assert snapshot() == before
    assert "not installed" in run("uninstall", scope) and snapshot() == before


def test_what_the_user_changed_in_between_stays(run):
    run("install")
    settings = read(SETTINGS)
    settings["permissions"]["allow"].append("Edit")
    settings["hooks"]["PostToolUse"][0]["hooks"] += MINE["hooks"]
    write(SETTINGS, settings)
    write(STATE, {**read(STATE), "numStartups": 3})
    write(".claude/skills/mine/SKILL.md", "Mine.")
    run("uninstall")
    assert read(SETTINGS)["permissions"] == {"allow": ["Edit"]}
    assert read(SETTINGS)["hooks"]["PostToolUse"][0]["hooks"] == MINE["hooks"]
    assert read(STATE) == {"numStartups": 3}
    assert [path.name for path in Path(".claude/skills").iterdir()] == ["mine"]


def test_the_home_folder_as_a_project_does_not_disturb_the_users_installation(run):
    run("install")
    before = snapshot()
    assert "with --user" in run("uninstall", "--project", status=1) and snapshot() == before


def test_the_config_folder_and_the_store_may_be_chosen(run, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "config")
    run("install")
    run("install", "--store", "sqlite:mine.db")
    assert read("config/.claude.json")["mcpServers"]["halo"]["args"][-1] == str(home / "mine.db")
    assert f"--store={home / 'mine.db'}" in hook_words("config/settings.json")
    assert "two processes" in run("install", "--store", "memory:", status=1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (SETTINGS, '{"a": ', "not valid JSON at line 1"),
        (STATE, "[]", "to be an object"),
        (SETTINGS, {"hooks": {"PostToolUse": {}}}, "hooks.PostToolUse to be an array"),
        (SETTINGS, {"permissions": {"deny": ["mcp__*"]}}, "could not read a map"),
        (STATE, {"mcpServers": {"halo": {"command": "game"}}}, "not Halo's"),
        (".claude/skills/halo/SKILL.md", "Mine.", "did not install"),
        (".claude/skills/halo/.installed.json", {"version": 2}, "upgrade"),
    ],
)
def test_settings_that_cannot_work_are_refused_and_nothing_is_written(run, name, content, message):
    write(name, content)
    before = snapshot()
    assert message in run("install", status=1)
    assert snapshot() == before


def test_a_hook_of_the_users_is_remarked_on_and_a_refused_read_is_not_carried_past_it(run):
    assert "--exclude" not in run("install", "--read")
    assert "PostToolUseFailure" in read(SETTINGS)["hooks"]
    write(SETTINGS, {"hooks": {"PostToolUse": [{**MINE, "matcher": "Read"}]}})
    assert "--exclude" in run("install", "--read")
    assert "PostToolUseFailure" not in read(SETTINGS)["hooks"]
    Path("shop").mkdir()
    assert "--exclude" in run("install", "--project", "shop", "--read")
    assert list(read("shop/.claude/settings.local.json")["hooks"]) == ["PostToolUse"]


@pytest.mark.parametrize("wraps_first", [True, False])
@pytest.mark.parametrize("unwraps_first", [True, False])
def test_it_shares_one_fetch_server_with_halo_wrap(run, wraps_first, unwraps_first):
    write(".mcp.json", {"mcpServers": {"mine": {"command": "x"}}})
    before = read(".mcp.json")
    setting_up = [lambda: run("install", "--project"), lambda: halo.main(["wrap", ".mcp.json"])]
    undoing = [lambda: run("uninstall", "--project"), lambda: halo.main(["unwrap", ".mcp.json"])]
    for step in (setting_up[wraps_first], setting_up[not wraps_first], undoing[unwraps_first]):
        step()
        assert list(read(".mcp.json")["mcpServers"]) == ["mine", "halo"]
    undoing[not unwraps_first]()
    assert read(".mcp.json") == before


def test_the_hook_writes_where_a_fetch_server_of_the_users_reads(run):
    own = {
        "mcpServers": {
            "halo": {"command": "halo", "args": ["serve", "--store=/s", "--session", "x"]}
        }
    }
    write(STATE, own)
    run("install")
    assert {"--store=/s", "--session=x"} <= set(hook_words())
    run("uninstall")
    assert read(STATE) == own


def test_an_installation_of_version_1_can_be_taken_out(run):
    shutil.copytree(ROOT / "tests/fixtures/formats/halo-claude/claude", ".claude")
    shutil.copy(ROOT / "tests/fixtures/formats/halo-claude/claude.json", STATE)
    run("uninstall")
    assert (read(SETTINGS), Path(STATE).exists()) == ({"model": "opus"}, False)


def event(stdout, tool="Bash", **fields):
    fields |= {
        "hook_event_name": "PostToolUse",
        "tool_name": tool,
        "tool_input": {"command": "#" * 5000},
    }
    return json.dumps({**fields, "tool_response": {"stdout": stdout, "stderr": ""}}).encode()


@pytest.fixture
def hook(run, monkeypatch):
    def hook(given, *words, status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given), "utf-8"))
        return run("hook", "--store=halo.db", *words, status=status)

    return hook


def test_the_hook_stores_large_output_in_the_shared_session(hook):
    shown = json.loads(hook(event(log(20_000))))["hookSpecificOutput"]["updatedToolOutput"][
        "stdout"
    ]
    with SQLiteStore("halo.db") as store:
        assert HaloSession(store, name=halo.SHARED_SESSION).value(map_id(shown)) == log(20_000)
    assert "[halo] map" in hook(event(log(900)), "--threshold", "500")
    assert "[halo] map" in hook(event(log(900)), "--threshold=500")


def test_the_hook_leaves_excluded_tools_and_subagents_that_may_lack_the_fetch_tool(hook):
    assert hook(event(log(20_000)), "--exclude=Ba*") == ""
    assert hook(event(log(20_000), agent_id="a", agent_type="reviewer")) == ""


def test_a_medium_text_that_a_proxy_has_stored_is_not_stored_or_counted_again(hook):
    blocks = [{"type": "text", "text": "A page of plain words. " * 200}]

    def after(tool):
        fields = {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": {}}
        return hook(json.dumps({**fields, "tool_response": blocks}).encode())

    with SQLiteStore("halo.db") as store:
        session = HaloSession(store, name=halo.SHARED_SESSION)
        assert Gate(session, server="my docs").encode_result("get", {}, {"content": blocks}) is None
        assert after("mcp__my_docs__get") == after("mcp__unwrapped__get") == ""
        assert [info.tool for info in session.maps()] == ["get", "mcp__unwrapped__get"]
        assert usage(store, by=())[0].results == 2


def test_a_password_stays_in_its_variable_which_the_hook_reads(run, hook, monkeypatch):
    monkeypatch.setenv("HALO_STORE", "redis://me:secret@127.0.0.1:1")
    assert "--store '${HALO_STORE}'" in run("install", status=1) and snapshot() == {}
    run("install", "--store", "${HALO_STORE}")
    assert not any(b"secret" in data for data in snapshot().values() if data)
    monkeypatch.setenv("HALO_STORE", "theirs.db")
    assert "[halo] map" in hook(event(log(20_000)), *hook_words()[2:])
    with SQLiteStore("theirs.db") as store:
        assert store.sessions() == [halo.SHARED_SESSION]


def test_the_hook_can_be_switched_off(hook, monkeypatch):
    monkeypatch.setenv("HALO_HOOK", "off")
    assert hook(event(log(20_000))) == "" and not Path("halo.db").exists()


def test_a_hook_that_fails_says_why_and_never_with_the_status_that_blocks(hook):
    assert "hook events" in hook(b"x" * 5000, status=1)
    assert "unrecognized" in hook(event(log(20_000)), "--newer-flag", status=1)
    write("halo.db", "not a database" * 100)
    assert "halo.db" in hook(event(log(20_000)), status=1)


def test_for_small_output_the_hook_imports_nothing():
    code = """
import sys
before = set(sys.modules)
from halo_format_claude._command import main
print(main(["hook"]), *sorted(set(sys.modules) - before))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], input=event("ok"))
    assert printed.split() == [b"0", b"halo_format_claude", b"halo_format_claude._command"]
    assert _command._DEFAULT_THRESHOLD == DEFAULT_THRESHOLD


@pytest.mark.parametrize("flag", ["--threshold", "--text-threshold"])
def test_a_size_is_written_as_for_the_halo_command(run, hook, flag):
    run("install", flag, "16KB")
    assert f"{flag}=16000" in hook_words()
    assert "as in 4096, 16KB" in run("install", flag, "lots", status=2)
    assert "[halo] map" in hook(event(log(5_000)), flag, "4kb")
    assert "[halo] map" not in hook(event(log(5_000)), flag, "16KB")


@pytest.mark.parametrize("store", [[], ["--store", "my results.db"], ["--store", "${PLACE}/a.db"]])
def test_the_commands_that_it_prints_work_with_no_halo_on_the_path(
    run, hook, home, monkeypatch, store
):
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setenv("PLACE", str(home))

    def follow(printed):
        [line] = [each.partition(" run: ")[2] for each in printed.splitlines() if " run: " in each]
        return subprocess.check_output(line, shell=True, encoding="utf-8")

    installed = run("install", *store)
    hook(event(log(20_000)), *hook_words()[2:])
    assert "Halo saved" in follow(installed)
    assert follow(run("uninstall")).startswith("Dropped 1 map.\nRemoved")


def test_it_says_plain_halo_where_that_is_on_the_path_and_prints_no_password(run, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(halo.halo_command()[0]).parent))
    assert "run: halo stats\n" in run("install")
    monkeypatch.setattr("halo_format_claude._command._setup.shared_store", lambda _: io.BytesIO())
    printed = run("install", "--store", "redis://me:secret@127.0.0.1:1") + run("uninstall")
    assert "halo stats --store URL" in printed and "secret" not in printed
