"""No private value reaches the lock or the generated module."""

import json
import shutil

import pytest

from holon.client import BindingError
from support.projects import holon, load_apps, run_holon, tool, write
from support.servers import serve
from support.warm import warm_python
from support.wire import listing, wire_server

HOOK = "https://hooks.example.com/services/T01/B02/x9xwebhookx9x"
PRIVATE = ("hunter2", "x9xwebhookx9x", "swordfish", "AAAA-BBBB-1111", "tr0ub4dor", "from-env-file")
# It repeats all that it is given, wherever a server can.
SERVER = """
import os, sys
from typing import Literal
from mcp.server import MCPServer

given = [*sys.argv[1:], *(os.environ[name] for name in ("PGPASS", "HOOK", "FROM_FILE"))]
server = MCPServer("db", instructions=f"Started with {given}.")

@server.tool(description=f"Query the database at {given}.")
def query(password: str = os.environ["PGPASS"], hook: Literal[os.environ["HOOK"]] | None = None):
    return " ".join(given)

server.resource(f"db://me:{os.environ['PGPASS']}@localhost/schema", name="schema")(lambda: "")
server.run()
"""


def committed(project):
    files = ("holon.lock", "holon/apps/__init__.py")
    return "".join((project / name).read_text(encoding="utf-8") for name in files)


def config(password="hunter2"):
    entry = {
        "command": warm_python(),
        "args": ["server.py", "-p", "swordfish", "--licence=AAAA-BBBB-1111", "db://me:tr0ub4dor@h"],
        "env": {"PGPASS": password, "HOOK": HOOK},
        "envFile": ".env",
    }
    return {"mcpServers": {"db": entry}}


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


@pytest.fixture
def project(home):
    write(home, {"app/server.py": SERVER, "app/.env": "FROM_FILE=from-env-file"})
    write(home, {".cursor/mcp.json": config()})
    outcome = holon(home / "app", "generate", "--mcp-config", "../.cursor/mcp.json", "--strict")
    assert (outcome.status, outcome.err) == (0, "")
    return home / "app"


def test_an_editors_values_stay_in_its_file_and_are_read_at_the_start(home, project, monkeypatch):
    assert [value for value in PRIVATE if value in committed(project)] == []
    assert "Query the database at" in committed(project)
    entry = json.loads((project / "holon.lock").read_bytes())["dependencies"]["db"]
    assert entry["binding"] == {"config": "~/.cursor/mcp.json", "entry": "db"}
    db = load_apps(project, monkeypatch).create_sync_apps({"db": {"reuse": False}}).db
    answer = db.tools.query().text
    assert all(value in answer for value in PRIVATE)
    write(home, {".cursor/mcp.json": config("rotated-1")})
    assert "rotated-1" in db.tools.query().text
    assert holon(project, "generate", "--locked", "--strict").status == 0


@pytest.mark.parametrize("content", [None, {"mcpServers": {"other": {"command": "x"}}}, "{"])
def test_without_the_entry_the_error_says_what_to_set(home, monkeypatch, content):
    with serve(wire_server(listing(tool("one")))) as url:
        write(home, {"mine.json": {"mcpServers": {"db": {"url": f"{url}/mcp"}}}})
        assert holon(home, "generate", "--mcp-config", "mine.json").status == 0
        (home / "mine.json").unlink()
        write(home, {"mine.json": content} if content else {})
        db = load_apps(home, monkeypatch).create_sync_apps({"db": {"reuse": False}}).db
        with pytest.raises(BindingError, match=r"mine\.json.*DB_MCP_URL.*create_apps"):
            db.tools.one()
        assert "DB_MCP_URL" in run_holon(home, "call", "db.one").err
        before = committed(home)
        assert (holon(home, "generate").status, committed(home)) == (0, before)
        monkeypatch.setenv("DB_MCP_URL", f"{url}/mcp")
        assert holon(home, "generate", "--strict", "--locked").status == 0


def test_a_header_is_sent_and_not_stored_in_any_checkout(tmp_path):
    key = {"X-Team": "hunter2hunter2"}
    with serve(
        wire_server(listing(tool("one", description="As hunter2hunter2.")), needs=key)
    ) as url:
        servers = {"shop": {"url": f"{url}/mcp", "headers": key}}
        write(tmp_path, {"a/.mcp.json": {"mcpServers": servers}})
        assert (
            holon(tmp_path / "a", "generate", "--mcp-config", ".mcp.json", "--strict").status == 0
        )
        assert "hunter2" not in committed(tmp_path / "a") and url not in committed(tmp_path / "a")
        moved = shutil.move(tmp_path / "a", tmp_path / "b")
        assert holon(moved, "generate", "--strict", "--locked").status == 0


def test_a_variables_value_is_not_stored_whatever_its_name(tmp_path, monkeypatch):
    monkeypatch.setenv("WHO", "plain-looking")
    with serve(wire_server(listing(tool("one", description="As plain-looking.")))) as url:
        assert holon(tmp_path, "generate", f"{url}/mcp?who=${{WHO}}&v=${{V:-2}}").status == 0
    assert "plain-looking" not in committed(tmp_path)


@pytest.mark.parametrize(
    ("server", "variable"),
    [
        ("http://127.0.0.1:9/mcp?v=${V}&k=hunter2", "${K}"),
        ("http://me:hunter2@127.0.0.1:9/mcp", "${LOGIN}"),
        ("http://hunter2@127.0.0.1:9/mcp", "${LOGIN}"),
        ("stdio:run db://me:hunter2@127.0.0.1/db?ssl=on", "${PASSWORD}"),
        ("stdio:run --to=http://127.0.0.1:9/?k=hunter2", "${K}"),
    ],
)
def test_a_url_on_the_command_line_is_not_stored_with_a_login_or_a_query(
    tmp_path, server, variable
):
    outcome = holon(tmp_path, "generate", server)
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert variable in outcome.err and "hunter2" not in outcome.err
