"""What a server offers, as plain JSON."""

from typing import Any, TypeAlias

JsonObject: TypeAlias = dict[str, Any]

Listing: TypeAlias = JsonObject
"""MCP's four lists and `instructions`, the server's `identity`, and the listing's `gaps`."""

CONDITION = "sh.holon/condition"
"""The key of a tool's `_meta` for the test that decides whether it is registered."""


def size(listing: Listing) -> int:
    """How many things the server offers."""
    lists = ("tools", "prompts", "resources", "resourceTemplates")
    return sum(len(listing.get(member, ())) for member in lists)
