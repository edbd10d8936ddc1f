"""Contracts from a server's Python source.

`finding` says where the server is. `reading` works out its contract without running it, and
`importing` runs it. Neither of those two loads the other.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .importing import import_source
    from .reading import read_source

__all__ = ["import_source", "read_source"]
_HOMES = {"import_source": ".importing", "read_source": ".reading"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
