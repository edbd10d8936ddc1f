"""What halo-format-claude needs of this package's private code. It is not for other programs."""

from halo_format._cli.amounts import parse_size
from halo_format._proxy.serve import serve
from halo_format._proxy.upkeep import Upkeep
from halo_format._session.expiry import Retention
from halo_format._session.keyed import KeyedSession
from halo_format._stores.location import (
    SHARED_SESSION,
    data_folder,
    default_store,
    shared_location,
    shared_store,
)
from halo_format._wrap.config_file import ConfigFile, with_retries
from halo_format._wrap.program import halo_command

__all__ = [
    "SHARED_SESSION",
    "ConfigFile",
    "KeyedSession",
    "Retention",
    "Upkeep",
    "data_folder",
    "default_store",
    "halo_command",
    "parse_size",
    "serve",
    "shared_location",
    "shared_store",
    "with_retries",
]
