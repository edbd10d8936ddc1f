"""Say where a dependency runs, how to reach it, and on whose behalf it is called."""

from holon._signin import OAuth
from holon.binding._binding import Binding
from holon.binding._caller import as_caller
from holon.binding._default import set_default_binding
from holon.binding._seats import end_sessions, set_connection_limits

__all__ = [
    "Binding",
    "OAuth",
    "as_caller",
    "end_sessions",
    "set_connection_limits",
    "set_default_binding",
]
