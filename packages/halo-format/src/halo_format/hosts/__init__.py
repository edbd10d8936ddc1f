"""What any host of a model needs, whoever makes the model: the parts of an adapter."""

from halo_format.hosts._gate import DEFAULT_TEXT_THRESHOLD, DEFAULT_THRESHOLD, Gate
from halo_format.hosts._results import MAP_FIELD, as_result, parts_of, unwrapped
from halo_format.hosts._schemas import admitting_maps
from halo_format.hosts._text import as_json, as_text
from halo_format.hosts._tool import FETCH_TOOL, GUIDANCE, fetch_schema
from halo_format.hosts._usage import Usage, usage

__all__ = [
    "DEFAULT_TEXT_THRESHOLD",
    "DEFAULT_THRESHOLD",
    "FETCH_TOOL",
    "GUIDANCE",
    "MAP_FIELD",
    "Gate",
    "Usage",
    "admitting_maps",
    "as_json",
    "as_result",
    "as_text",
    "fetch_schema",
    "parts_of",
    "unwrapped",
    "usage",
]
