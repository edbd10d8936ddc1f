"""`halo proxy` and `halo serve`: Halo for any MCP host.

run        the proxy as a process: what ends it, and its exit status
relay      which messages change, and how
results    where a tool's result is in a message
tools      what the proxy knows of the server's tools
host       standard input and output
command    a server that is a child process
remote/    a server at a URL
serve      a server with the fetch tool alone
upkeep     expiry, in the background
temporary  the session of a proxy that shares none
threads    blocking work, off the event loop
lines      messages as lines

The fetch server needs no extra, `remote` needs the SDK, and the proxy needs anyio.
"""
