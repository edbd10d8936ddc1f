"""What an entry's `env` tells the proxy."""

import re
from collections.abc import Mapping

HELD = "HALO_SERVER_"
"""The prefix of a variable that the proxy must not heed, and hands on to its server."""

MISLEADING = (
    *("PATH", "PYTHONPATH", "PYTHONHOME"),
    *("HOME", "USERPROFILE", "XDG_DATA_HOME", "LOCALAPPDATA"),
)
"""Set for a server, these would hide `halo`, give it other libraries, or move its store."""


def header_variable(name: str) -> str:
    """Where `--env-header NAME` finds its value. Other users can list arguments, but not these."""
    return "HALO_HEADER_" + re.sub(r"[^A-Z0-9]", "_", name.upper())


def handed_on(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment that the server would have had without the proxy."""
    plain = {name: value for name, value in environment.items() if not is_held(name)}
    held = {name: value for name, value in environment.items() if is_held(name)}
    return plain | {name.removeprefix(HELD): value for name, value in held.items()}


def is_held(name: str) -> bool:
    return name.startswith(HELD) and name.removeprefix(HELD).upper() in MISLEADING
