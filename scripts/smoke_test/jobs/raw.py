"""halo-format-claude without the Agent SDK: the raw binding and the command work."""

import json
import os
import subprocess
import sys
from pathlib import Path

from halo_format_claude import install_halo
from halo_format_claude.raw import create_raw_halo

halo = create_raw_halo()
assert halo.encode_result("numbers", {}, list(range(5000))).startswith('[halo] map "m1"')
assert "5000" in halo.fetch(["length(m1)"])
try:
    install_halo()
except ImportError as error:
    assert "agent-sdk" in str(error)
else:
    raise AssertionError("install_halo ran without the Agent SDK")

home = Path("home").resolve()
home.mkdir()


def command(word, given=""):
    program = Path(sys.executable).with_name("halo-claude")
    environment = {"HOME": str(home), "PATH": os.defpath}
    return subprocess.check_output([program, word], input=given, env=environment, encoding="utf-8")


command("install")
assert "halo-claude hook" in (home / ".claude/settings.json").read_text(encoding="utf-8")
event = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {}}
event["tool_response"] = {"stdout": "a line\n" * 9000}
assert "[halo] map" in command("hook", json.dumps(event))
command("uninstall")
assert not (home / ".claude").exists()
