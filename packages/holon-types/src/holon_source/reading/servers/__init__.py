"""Stand-ins for the server classes of mcp 1.x, mcp 2.x and fastmcp."""
