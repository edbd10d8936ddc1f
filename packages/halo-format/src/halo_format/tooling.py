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
from halo_format.hosts._results import parts_of, unwrapped
from halo_format.hosts._text import as_json, as_text

__all__ = [
    "SHARED_SESSION",
    "ConfigFile",
    "KeyedSession",
    "Retention",
    "Upkeep",
    "as_json",
    "as_text",
    "data_folder",
    "default_store",
    "halo_command",
    "parse_size",
    "parts_of",
    "serve",
    "shared_location",
    "shared_store",
    "unwrapped",
    "with_retries",
]
