"""The limit that `holon run --read-only` or `--allow` puts on the tools that a program calls."""

import json
import os

VARIABLE = "HOLON_RUN_TOOLS"
"""A JSON list of `ALIAS.TOOL`. As a variable, it also reaches the program's own subprocesses."""


def check_allowed(app: str, tool: str) -> None:
    """Raises `PermissionError` if this run may not call the tool."""
    allowed = os.environ.get(VARIABLE)
    if allowed is not None and f"{app}.{tool}" not in json.loads(allowed):
        raise PermissionError(f"{app}.{tool} is not among the tools that `holon run` allowed")
