"""What holon-types imports from this package, besides the public names. Programs don't use it.

Importing it loads neither the SDK nor a validator, which take most of a second. The names that
need the SDK are imported when they are first asked for.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from holon._schema.learned import result_data, text_data
from holon._schema.spelling import hint, nearest, variable_prefix
from holon._schema.validator import Validator, schema_problem
from holon._signin import (
    Settings,
    SignInError,
    check_declared,
    is_signed_in,
    login_command,
    parse_settings,
    sign_in,
    sign_out,
)

if TYPE_CHECKING:
    from holon._proxies import new_http_client
    from holon.client._binding.declaration import expand_variables
    from holon.client._connect.connector import open_client
    from holon.client._connect.wire import list_pages

__all__ = [
    "Settings",
    "SignInError",
    "Validator",
    "check_declared",
    "expand_variables",
    "hint",
    "is_signed_in",
    "list_pages",
    "login_command",
    "nearest",
    "new_http_client",
    "open_client",
    "parse_settings",
    "result_data",
    "schema_problem",
    "sign_in",
    "sign_out",
    "text_data",
    "variable_prefix",
]

_SLOW_TO_IMPORT = {
    "expand_variables": "holon.client._binding.declaration",
    "list_pages": "holon.client._connect.wire",
    "new_http_client": "holon._proxies",
    "open_client": "holon.client._connect.connector",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _SLOW_TO_IMPORT:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_SLOW_TO_IMPORT[name]), name)
