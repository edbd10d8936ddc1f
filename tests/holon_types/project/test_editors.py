import codecs

import pytest

from holon_types.dependency import Command, Endpoint
from holon_types.errors import InputError
from holon_types.project.editors import config_dependencies
from support.projects import write

URL = "http://127.0.0.1:9/mcp"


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
