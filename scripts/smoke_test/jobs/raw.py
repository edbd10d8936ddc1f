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


def command(*words, given=""):
    program = Path(sys.executable).with_name("halo-claude")
    environment = {"HOME": str(home), "PATH": os.defpath}
    return subprocess.check_output(
        [program, *words], input=given, env=environment, encoding="utf-8"
    )


command("install")
event = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_use_id": "t"}
event |= {"session_id": "s", "transcript_path": "s.jsonl"}
event["tool_response"] = json.dumps({"stdout": "A line.\n" * 5000})
request = {"id": 1, "method": "tools/call", "params": {"name": "hook", "arguments": event}}
assert "[halo] map" in command("serve", home / ".claude/skills/halo", given=json.dumps(request))
command("uninstall")
assert not (home / ".claude").exists()
