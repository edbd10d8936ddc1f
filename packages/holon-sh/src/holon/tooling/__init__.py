"""What holon-types imports from this package, besides the public names. Programs don't use it.

Importing it loads neither the SDK nor a validator, which take most of a second. The names that
need the SDK are imported when they are first asked for.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from holon._schema.learned import result_data, wants_list
from holon._schema.spelling import hint, nearest
from holon._schema.validator import Validator, schema_problem

if TYPE_CHECKING:
    from holon.client._binding.resolve import expand_variables
    from holon.client._connect.connector import open_client

__all__ = [
    "Validator",
    "expand_variables",
    "hint",
    "nearest",
    "open_client",
    "result_data",
    "schema_problem",
    "wants_list",
]

_SLOW_TO_IMPORT = {
    "expand_variables": "holon.client._binding.resolve",
    "open_client": "holon.client._connect.connector",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _SLOW_TO_IMPORT:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_SLOW_TO_IMPORT[name]), name)
