"""The `halo` command."""

from halo_format.cli._main import main

__all__ = ["main"]
