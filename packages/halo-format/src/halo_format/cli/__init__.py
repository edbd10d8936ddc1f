"""The `halo` command, and what another installer needs in order to share its fetch tool."""

from halo_format._wrap.config_file import ConfigFile
from halo_format._wrap.program import halo_command
from halo_format.cli._amounts import parse_size
from halo_format.cli._main import main
from halo_format.cli._place import (
    SHARED_SESSION,
    default_store,
    opened,
    shared_location,
    shared_store,
)
from halo_format.cli._upkeep import Retention

__all__ = [
    "SHARED_SESSION",
    "ConfigFile",
    "Retention",
    "default_store",
    "halo_command",
    "main",
    "opened",
    "parse_size",
    "shared_location",
    "shared_store",
]
