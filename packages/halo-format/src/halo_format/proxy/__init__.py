"""`halo proxy`: Halo in front of any MCP server. The command is the interface; this is private.

_run       the process: standard input and output, signals, the exit status
_relay     which messages change, and how
_schemas   output schemas that admit a map
_command   a server that is a child process
_endpoint  a server at a URL
_lines     messages as lines
"""

from halo_format.proxy._run import run

__all__ = ["run"]
