"""Where a server's source lies and where it may start. Nothing here evaluates or runs it."""
