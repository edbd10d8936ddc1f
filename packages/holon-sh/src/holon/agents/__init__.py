"""A dependency's tools as plain functions, which any agent framework takes as they are."""

from holon.agents._tools import definition, tools

__all__ = ["definition", "tools"]
