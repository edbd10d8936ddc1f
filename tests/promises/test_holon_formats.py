"""Files as the first release wrote them. They are never regenerated: a new version adds its own."""

import runpy
import shutil

from mcp.server import MCPServer

from support.data import ROOT
from support.projects import holon, load_apps, mypy_errors, write
from support.warm import warm_python

STORED = ROOT / "tests/fixtures/formats/holon"


def test_a_generated_module_still_calls_its_server(monkeypatch):
    monkeypatch.setenv("PYTHON", warm_python())
    orders = load_apps(STORED, monkeypatch).create_sync_apps({"orders": {"reuse": False}}).orders
    assert orders.tools.report(year=2026) == {"year": 2026, "revenue": 1200.5}


def test_a_generated_module_still_type_checks(tmp_path):
    shutil.copytree(STORED / "holon", tmp_path / "holon")
    write(tmp_path, {"a.py": "from holon.apps import sync_apps as a\na.orders.tools.lookup(id=7)"})
    assert [error[:2] for error in mypy_errors(tmp_path)] == [("a.py", 2)]


def test_a_lock_and_a_learned_schema_open_whole(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    assert holon(tmp_path, "generate", "--offline").status == 0
    assert (tmp_path / "holon.lock").read_bytes() == (STORED / "holon.lock").read_bytes()
    module = load_apps(tmp_path, monkeypatch)
    assert module.Outputs.orders.report.__annotations__ == {"revenue": float, "year": float}
    assert module.Inputs.by_registry.list_all.__annotations__ == {"from": str}


def test_a_contract_file_opens_whole(tmp_path):
    file = STORED / "contract.json"
    assert holon(tmp_path, "generate", "--contract", file).out == file.read_text(encoding="utf-8")


def test_a_lock_with_auth_and_a_module_and_a_version_2_schema_open_whole(tmp_path):
    stored = STORED.with_name("holon-own-module")
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    assert holon(tmp_path, "generate", "--offline").out.startswith("Generated clients.py")
    assert (tmp_path / "holon.lock").read_bytes() == (stored / "holon.lock").read_bytes()
    server = MCPServer("issues")

    @server.tool()
    def search() -> str:
        return "[{'id': 7}]"

    for folder in (stored, tmp_path):
        create = runpy.run_path(str(folder / "clients.py"))["create_sync_apps"]
        apps = create({"issues": {"server": server, "reuse": False}})
        assert apps.issues.tools.search() == [{"id": 7}]


def test_a_lock_and_a_module_that_point_into_an_editors_file_open_whole(tmp_path, monkeypatch):
    stored = STORED.with_name("holon-editors-file")
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    assert holon(tmp_path, "generate", "--offline").status == 0
    assert (tmp_path / "holon.lock").read_bytes() == (stored / "holon.lock").read_bytes()
    monkeypatch.setenv("PYTHON", warm_python())
    module = load_apps(stored, monkeypatch)
    assert module.create_sync_apps({"a": {"reuse": False}}).a.tools.greet() == {"result": "hello"}
