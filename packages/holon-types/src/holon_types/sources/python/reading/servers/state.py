"""What the source has done to one server so far."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import Any

from ..evaluator.values import (
    Conditions,
    External,
    Gap,
    Instance,
    Names,
    Place,
    Value,
)
from ..schemas.dialects import Dialect


class Kind(enum.Enum):
    """A kind of thing that a server lists. The value is its class in `mcp.types`."""

    TOOL = "mcp.Tool"
    PROMPT = "mcp.Prompt"
    RESOURCE = "mcp.Resource"
    TEMPLATE = "mcp.ResourceTemplate"

    @property
    def plural(self) -> str:
        return "resource_templates" if self is Kind.TEMPLATE else f"{self.name.lower()}s"

    @property
    def method(self) -> str:
        return "resources/templates/list" if self is Kind.TEMPLATE else f"{self.plural}/list"

    @property
    def request(self) -> External:
        return External(f"mcp.types.List{self.plural.title().replace('_', '')}Request")

    @property
    def key(self) -> str:
        return {Kind.RESOURCE: "uri", Kind.TEMPLATE: "uri_template"}.get(self, "name")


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
    lent: list[tuple[Names, int, Place]] = field(default_factory=list)
    """Copies of its tables that the source was given, and their sizes then."""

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
