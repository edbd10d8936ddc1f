"""Setting up Claude Code with Halo's plugin, in a scratch home folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

FETCH = "mcp__plugin_halo_halo__halo_fetch"
HALO_CLAUDE = Path(sys.executable).with_name("halo-claude")


def halo_claude(*words):
    return subprocess.check_output([HALO_CLAUDE, *words], encoding="utf-8")


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())


def configure(**settings):
    """Replace the user's settings."""
    write(Path(os.environ["CLAUDE_CONFIG_DIR"], "settings.json"), settings)
