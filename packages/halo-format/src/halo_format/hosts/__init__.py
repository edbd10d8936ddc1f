"""What any host of a model needs, whoever makes the model: the parts of an adapter."""

from halo_format.hosts._gate import Gate
from halo_format.hosts._results import as_result
from halo_format.hosts._schemas import admitting_maps
from halo_format.hosts._tool import FETCH_TOOL, GUIDANCE, fetch_schema
from halo_format.hosts._usage import Usage, usage

__all__ = [
    "FETCH_TOOL",
    "GUIDANCE",
    "Gate",
    "Usage",
    "admitting_maps",
    "as_result",
    "fetch_schema",
    "usage",
]
