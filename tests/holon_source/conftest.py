import textwrap

import pytest

from support.listings import read_source

PRELUDE = """\
import os
from typing import Annotated, Literal
from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel, Field
server = MCPServer("test")
"""


@pytest.fixture
def write(tmp_path):
    """Write files, given as `{relative path: text}`; gives the folder that holds them."""

    def write(files):
        for name, text in files.items():
            path = tmp_path / "app" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return tmp_path / "app"

    return write


@pytest.fixture
def read(write):
    """The contract of a server whose source, from line 6 on, is this text."""

    def read(text, **modules):
        source = PRELUDE + textwrap.dedent(text).lstrip("\n")
        others = {f"{name}.py": body for name, body in modules.items()}
        return read_source(write({"server.py": source, **others}) / "server.py")

    return read
