"""Say where a dependency runs, how to reach it, and on whose behalf it is called."""

from holon._signin import OAuth
from holon.binding._binding import Binding
from holon.binding._caller import as_caller
from holon.binding._default import set_default_binding

__all__ = ["Binding", "OAuth", "as_caller", "set_default_binding"]
