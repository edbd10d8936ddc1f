import codecs

import pytest

from holon_types.dependency import Command, ContractFile, Endpoint, PythonSource, RegistryEntry
from holon_types.errors import InputError
from holon_types.project.declared import config_dependencies, project_dependencies
from holon_types.project.layout import Project
from support.projects import write

URL = "http://127.0.0.1:9/mcp"


def required(folder, entry):
    text = f"[tool.holon.requires]\r\nshop = {entry}\r\n"
    write(folder, {"pyproject.toml": codecs.BOM_UTF8 + text.encode()})
    [dependency] = project_dependencies(Project.find(folder))
    return dependency.source


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ('"../orders"', PythonSource("../orders")),
        ('"contracts/shop.json"', ContractFile("contracts/shop.json")),
        (f'"{URL}?a=b"', Endpoint(f"{URL}?a=b")),
        ("\"stdio:run 'a b' #c\"", Command("run", ["a b", "#c"])),
        (
            '"http://127.0.0.1:9/v0.1/servers/a%2Fb/versions/1.0%2Bx"',
            RegistryEntry("a/b", "1.0+x", "http://127.0.0.1:9"),
        ),
        (f'{{server = "{URL}", headers = {{A = "b"}}}}', Endpoint(URL, {"A": "b"})),
        ('{server = "stdio:run", env = {N = 1}, cwd = "x"}', Command("run", [], {"N": "1"}, "x")),
        ('{command = "run", args = ["a"]}', Command("run", ["a"])),
        ('{server = "s.py", import = true}', PythonSource("s.py", imported=True)),
    ],
)
def test_a_requirement(tmp_path, entry, expected):
    assert required(tmp_path, entry) == expected


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("7", "must be a string or a table"),
        ('{sever = "x"}', "unknown key 'sever'"),
        ("{}", "needs exactly one of"),
        (f'{{url = "{URL}", env = {{A = "b"}}}}', '"env" does not apply to 127.0.0.1:9'),
        ('{command = "run", args = "a b"}', '"args" must be a list'),
    ],
)
def test_a_bad_requirement_is_named(tmp_path, entry, cause):
    with pytest.raises(InputError, match=rf"pyproject.toml: tool.holon.requires.shop: {cause}"):
        required(tmp_path, entry)


def test_an_editors_config(tmp_path, capsys):
    text = """{
        // Comments, a trailing comma and the editor's own variables.
        "servers": {
            "My Shop": {"url": "http://127.0.0.1:9/mcp", "headers": {"K": "${input:shop-key}"}},
            "files": {"command": "run", "args": ["${workspaceFolder}/x"],
                      "env": {"A": "${env:B}"},},
            "off": {"command": "run", "disabled": true},
            "old": {"type": "sse", "url": "http://127.0.0.1:9/sse"},
        },
    }"""
    write(tmp_path, {"mcp.json": codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()})
    found = config_dependencies(tmp_path / "mcp.json", tmp_path)
    assert {dependency.alias: dependency.source for dependency in found} == {
        "my-shop": Endpoint(URL, {"K": "${SHOP_KEY}"}),
        "files": Command("run", ["./x"], {"A": "${B}"}),
    }
    assert "old: left out" in capsys.readouterr().err


def test_a_server_given_twice_in_a_config_is_refused(tmp_path):
    write(tmp_path, {"mcp.json": '{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}'})
    with pytest.raises(InputError, match="the key 'a' is given twice"):
        config_dependencies(tmp_path / "mcp.json", tmp_path)
