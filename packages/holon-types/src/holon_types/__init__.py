"""The `holon` command: typed Python clients for MCP servers. It has no Python API."""
