"""Contracts from a server's Python source: read without running it, or imported on request."""

from .importing import import_source
from .reading import read_source

__all__ = ["import_source", "read_source"]
