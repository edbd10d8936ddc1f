"""Halo for Claude: `install_halo` for the Agent SDK, and `.raw` for the Messages API."""

from halo_format import HaloSession
from halo_format_claude._install import InstallHaloResult, install_halo

__all__ = ["HaloSession", "InstallHaloResult", "install_halo"]
