"""`halo proxy` and `halo serve`: Halo for any MCP host. The commands are the interface.

_run       the proxy as a process: what ends it, and its exit status
_relay     which messages change, and how
_results   where a tool's result is in a message
_tools     what the proxy knows of the server's tools
_host      standard input and output
_command   a server that is a child process
_remote/   a server at a URL
_serve     a server with the fetch tool alone
_threads   blocking work, off the event loop
_lines     messages as lines

`_serve` and `_lines` need no extra, `_remote` needs the SDK, and the rest need anyio.
"""
