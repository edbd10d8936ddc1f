"""What the source has done to one server so far."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import Any

from pydantic.alias_generators import to_snake

from ..evaluator.objects import External, Instance, Record
from ..evaluator.unknowns import Conditions
from ..evaluator.values import Gap, Names, Place, Value
from ..schemas.dialects import Dialect


class Kind(enum.Enum):
    """A kind of thing that a server lists. The value is its class in `mcp.types`."""

    TOOL = "mcp.Tool"
    PROMPT = "mcp.Prompt"
    RESOURCE = "mcp.Resource"
    TEMPLATE = "mcp.ResourceTemplate"

    def __init__(self, cls: str) -> None:
        self.noun, self.plural = self.name.lower(), f"{to_snake(cls[4:])}s"
        self.method = f"{self.plural.replace('resource_', 'resources/')}/list"
        self.request = External(f"mcp.types.List{cls[4:]}sRequest")
        self.key = {"resource": "uri", "template": "uri_template"}.get(self.noun, "name")
        """The attribute that tells one from another."""


@dataclass(frozen=True)
class Mount:
    child: Served
    prefix: str | None
    renames: dict[str, str]
    conditions: Conditions


@dataclass(frozen=True)
class Switch:
    """A call of fastmcp's `enable` or `disable`."""

    turns_on: bool
    selection: Names
    conditions: Conditions


@dataclass(eq=False)
class Server:
    dialect: Dialect
    place: Place
    conditions: Conditions
    """Those under which it was made, which are no news about its tools."""
    settings: Names = field(default_factory=dict)
    registered: dict[Kind, dict[Any, Value]] = field(default_factory=dict)
    handlers: dict[Any, Value] = field(default_factory=dict)
    """Functions that answer requests, by the request's class or its method."""
    mounts: list[Mount] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
    middleware: list[Value] = field(default_factory=list)
    runs: list[Conditions] = field(default_factory=list)
    """The conditions in force each time that it was told to serve."""
    gaps: list[Gap] = field(default_factory=list)
    blocks: list[Conditions] = field(default_factory=list)
    """The same for `run`, after which nothing more happens."""
    lent: list[tuple[Record, int]] = field(default_factory=list)
    """Copies of its table of tools that the source was given, and their sizes then."""

    @property
    def family(self) -> list[Server]:
        """It, and all that are mounted under it."""
        found = [self]
        for each in found:
            found += [m.child.server for m in each.mounts if m.child.server not in found]
        return found


@dataclass(eq=False, kw_only=True)
class Served(Instance):
    """An object of a server class."""

    server: Server
