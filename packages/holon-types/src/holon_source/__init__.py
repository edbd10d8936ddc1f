"""Lists an MCP server from its Python source. It serves the `holon` command, and is no public API.

`finding` says where the server is. `reading` works out its listing without running it, and
`importing` runs it. Neither of those two loads the other.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from holon_source.errors import ServerFailed, SourceError
from holon_source.listing import Listing

__all__ = ["ServerFailed", "SourceError", "list_server"]


def list_server(
    path: Path,
    *,
    way_out: str = "",
    report: Callable[[str], None] = lambda text: None,
    imports: bool = False,
    env: Mapping[str, str] | None = None,
    timeout: float = 60.0,
) -> Listing:
    """What the server in a Python file or a folder offers.

    What can't be known is left out or loosened, and named in the listing's `gaps`.

    Args:
        way_out: The command that an error offers. With `imports`, a `stdio:` server follows it.
        report: Told once a second what is being read; with `imports`, the cause of any gap.
        imports: Run the server's code, in its own environment, in place of reading it.
        env: Variables for that run, on top of ours.
        timeout: How many seconds that run may take.

    Raises:
        SourceError: The source can't be read, or holds no server or several.
        ServerFailed: It was run, and failed.
    """
    if imports:
        from holon_source.importing import import_server

        way_out = way_out or "holon types generate --contract"
        return import_server(path, way_out, report, env or {}, timeout)
    from holon_source.reading import read_server

    return read_server(path, way_out, report)
