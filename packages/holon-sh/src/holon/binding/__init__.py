"""Say where a dependency runs, and how to reach it."""

from holon._signin import OAuth
from holon.binding._binding import Binding
from holon.binding._default import set_default_binding

__all__ = ["Binding", "OAuth", "set_default_binding"]
