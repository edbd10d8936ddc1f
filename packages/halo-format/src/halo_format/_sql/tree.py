"""The parts of a query, as far as we need them. Each knows which tokens it is made of."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from halo_format._sql.tokens import Token

SORT = "ORDER BY"
"""The operator above each key that a query, a window or an aggregate sorts by."""


@dataclass(eq=False)
class Expression:
    kind: str
    """`name`, `text`, `number`, `keyword` (as `NULL` is), `star`, `call`, `operator` or `query`."""
    word: str
    """The function, operator or keyword, in capitals. A `CAST` has its type in `cast_to`."""
    at: int
    """The token that it is known by: a name, a literal, or an operator."""
    span: range
    """All its tokens, with any parentheses around them."""
    operands: list["Expression"] = field(default_factory=list)
    clauses: list["Expression"] = field(default_factory=list)
    """What stands in a call's ORDER BY, FILTER and OVER."""
    query: "Query | None" = None
    cast_to: str = ""
    is_window: bool = False

    def walk(self) -> Iterator["Expression"]:
        """It and all that is inside it, short of subqueries."""
        yield self
        for each in self.operands + self.clauses:
            yield from each.walk()


@dataclass(frozen=True)
class Item:
    """One column of a SELECT."""

    expression: Expression
    alias: str | None


@dataclass(frozen=True)
class Source:
    """A table in FROM: a ref or the name of a WITH, a subquery, or a call of `json_each`."""

    table: "Token | Query | Expression"
    alias: str | None


@dataclass
class Select:
    items: list[Item] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    conditions: list[Expression] = field(default_factory=list)
    """Whatever else it computes: in ON, WHERE, HAVING, WINDOW, LIMIT or VALUES."""
    grouping: list[Expression] = field(default_factory=list)
    ordering: list[Expression] = field(default_factory=list)

    def expressions(self) -> Iterator[Expression]:
        """The outermost ones, with those of the subqueries in its FROM."""
        yield from (item.expression for item in self.items)
        yield from self.conditions + self.grouping + self.ordering
        for table in (source.table for source in self.sources):
            if isinstance(table, Expression):
                yield table
            elif isinstance(table, Query):
                yield from (each for select in table.selects for each in select.expressions())


@dataclass(frozen=True)
class Definition:
    """One table of a WITH."""

    name: str
    columns: list[str]
    query: "Query"


@dataclass
class Query:
    definitions: list[Definition]
    selects: list[Select]
    """More than one if it has UNION or the like."""
