import codecs

import pytest

from holon_types.dependency import Command, ContractFile, Endpoint, PythonSource, RegistryEntry
from holon_types.errors import InputError
from holon_types.project.declared import project_dependencies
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
