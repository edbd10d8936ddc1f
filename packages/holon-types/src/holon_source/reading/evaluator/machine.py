"""The state of one evaluation, and the operations through which its parts reach each other."""

from __future__ import annotations

import ast
import math
from typing import Protocol

from holon_source.finding.project import Project

from . import attributes, calls, containers
from .branches import Branches, Frame, Journal
from .budget import Budget
from .imports import Importer
from .objects import Class, External, Function, Instance, Module, Record, Scope
from .statements import Statements
from .unknowns import Condition
from .values import Arguments, Gap, Names, Place, Value


class Frameworks(Protocol):
    """What the evaluator asks about pydantic and MCP. `MISSING` means "not one of mine"."""

    def call(self, callee: External, args: Arguments, keywords: Names) -> Value: ...

    def attribute(self, owner: Value, name: str) -> Value: ...

    def allocate(self, cls: Class) -> Instance: ...

    def escape(self, callee: Value, argument: Value) -> None: ...

    def tamper(self, target: str) -> None: ...

    def field_name(self, record: Record, name: str) -> str: ...


class Machine:
    frameworks: Frameworks

    def __init__(self, project: Project, budget: Budget) -> None:
        self.project = project
        self.budget = budget
        self.branches = Branches()
        self.importer: Importer = Importer(self)
        self.frames = [Frame()]
        self.place: Place = Place("", 0)
        self.scope = Module("", project.top, "").scope
        """For classes that no `class` statement made."""
        self.gaps: list[Gap] = []
        self.defined: dict[ast.AST, Function] = {}
        self.called: set[ast.AST] = set()
        self.abandoned: set[ast.AST] = set()
        self.markers: set[str] = set()
        """Attributes that the source puts on its functions, to find them again later."""
        self.cached_results: dict[object, Value] = {}
        self.blind_spots: set[ast.Attribute] = set()
        """Attributes that were read from something unknown."""
        self.listed_at = self.place
        self.settles_at: float = math.inf
        """The step from which settings are taken at their defaults."""
        self.environment: Names = {}
        """The variables that the source itself sets."""
        self.undefined_names = 0
        self.registrations = 0
        self.writes = 0
        """How often a global, a nonlocal or an attribute was set."""

    def gap(self, text: str, place: Place | None = None) -> None:
        self.gaps.append(Gap(place or self.place, text))

    def lose(self, cause: str, place: Place | None = None) -> None:
        """Note code that is not followed."""
        self.gap(f"{cause}; whatever it registers is missing", place)

    def settles(self) -> bool:
        """Whether to follow only what default settings would do, having no steps left for more."""
        if is_late := self.budget.steps > self.settles_at:
            text = "this server is listed as with default settings; what others add is missing"
            self.gap(text, self.listed_at)
        return is_late

    def switch(
        self, active: list[Condition], journal: Journal | None, frames: list[Frame]
    ) -> tuple[list[Condition], Journal | None, list[Frame]]:
        """Pass control between a generator and its consumer. Gives what is needed to go back."""
        before = self.branches.active, self.branches.journal, self.frames
        self.branches.active, self.branches.journal, self.frames = active, journal, frames
        return before

    def within(self, scope: Scope) -> Statements:
        return Statements(self, scope)

    call = calls.call
    attribute = attributes.read
    items = containers.items
    entries = containers.entries
    each = containers.each
    for_each = containers.for_each
