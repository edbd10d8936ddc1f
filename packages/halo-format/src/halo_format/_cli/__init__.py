"""The `halo` command: arguments and printing."""
