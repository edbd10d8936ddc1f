"""What each name in a query stands for, followed through aliases, subqueries and JSON paths."""

import re
from dataclasses import dataclass, field
from itertools import zip_longest

from halo_format._errors import InvalidRef, UnknownHandle, WrongKind
from halo_format._sql.catalog import Catalog, folded, root_of
from halo_format._sql.columns import Column, json_path
from halo_format._sql.statement import Statement
from halo_format._sql.tokens import Token
from halo_format._sql.tree import Expression, Item, Query, Select, Source

Origin = Column | Expression | tuple["Origin", ...] | None
"""A table's column, what a SELECT gave the name to, one for each part of a UNION, or unknown."""
Columns = dict[str, Origin]
"""By their folded names inside SQLite."""

_JSON_COLUMNS = ["key", "value", "type", "atom", "id", "parent", "fullkey", "path"]
_REACH_INTO_JSON = ("->", "->>", "JSON_EXTRACT")


@dataclass(frozen=True)
class Use:
    """A name that stands for a column, or for a path into one."""

    table: str | None
    """Its table's name inside SQLite, if the query named the table."""
    name: str
    """The column's name inside SQLite."""
    keys: list[str]
    """The further parts of `properties.mag`."""
    origin: Origin
    is_outer: bool = False
    """Whether the column is that of a query around this one."""


@dataclass(frozen=True)
class _Relation:
    """A table as one SELECT sees it."""

    name: str
    qualifiers: list[str]
    """What the query may call it, folded."""
    columns: Columns


@dataclass
class _Level:
    """The names that one SELECT adds to those of the queries around it."""

    outer: "_Level | None"
    defined: dict[str, Columns]
    """The tables of WITH."""
    relations: list[_Relation] = field(default_factory=list)
    aliases: Columns = field(default_factory=dict)


class Scope:
    """Raises a `HaloError` if a ref that is a function's argument can't be read."""

    def __init__(self, statement: Statement, catalog: Catalog) -> None:
        self._statement, self._catalog = statement, catalog
        self.uses: dict[Expression, Use] = {}
        self.documents: dict[Expression, str] = {}
        """The arguments that are refs."""
        self._origins: dict[Expression, Column | Expression] = {}
        self._query(statement.query, None, {})

    def origin(self, expression: Expression) -> Column | Expression:
        """The stored values that it takes, or else the expression that computes them.

        Raises:
            UnknownHandle, WrongKind: It has a JSON path that no row has.
        """
        if expression not in self._origins:
            self._origins[expression] = self._follow(expression) or expression
        return self._origins[expression]

    def origins(self, expression: Expression) -> list[Column | Expression]:
        """Its origin, or, if that is a column of a UNION, the origin in each part."""
        origin = self.origin(expression)
        use = self.uses.get(origin) if isinstance(origin, Expression) else None
        if not (use and isinstance(use.origin, tuple)) or use.keys:
            return [origin]
        parts = (self.origin(each) if isinstance(each, Expression) else each for each in use.origin)
        return [each for each in parts if isinstance(each, Column | Expression)]

    def _follow(self, expression: Expression) -> Column | Expression | None:
        if use := self.uses.get(expression):
            base, path = use.origin, json_path(use.keys)
        elif expression.word in _REACH_INTO_JSON and len(expression.operands) == 2:
            base, step = expression.operands[0], self._statement.text(expression.operands[1])
            if step is None:
                return None
            path = step if step.startswith("$") else json_path([step])
        else:
            return None
        base = self.origin(base) if isinstance(base, Expression) else base
        if path == "$" and not isinstance(base, tuple):
            return base
        return base.at(path) if isinstance(base, Column) else None

    def _query(self, query: Query, outer: _Level | None, defined: dict[str, Columns]) -> Columns:
        """Resolve its names, and give its columns."""
        defined = dict(defined)
        # One may name itself, or one that comes later.
        for each in query.definitions:
            items = each.query.selects[0].items
            names = each.columns or [i.alias or self._statement.source(i.expression) for i in items]
            defined[folded(each.name)] = dict.fromkeys(map(folded, names))
        for each in query.definitions:
            columns = self._query(each.query, outer, defined)
            if len(each.columns) == len(columns):
                columns = dict(zip(map(folded, each.columns), columns.values(), strict=True))
            elif each.columns:
                continue
            defined[folded(each.name)] = columns
        parts = [self._select(each, _Level(outer, defined)) for each in query.selects]
        if len(parts) == 1:
            return parts[0]
        origins = zip_longest(*(part.values() for part in parts))
        return dict(zip(parts[0], origins, strict=False))

    def _select(self, select: Select, level: _Level) -> Columns:
        for source in select.sources:
            level.relations.append(self._relation(source, level))
        columns: Columns = {}
        in_order: list[Origin] = []
        for item in select.items:
            self._resolve(item.expression, level)
            for name, origin in self._columns_of(item, level):
                columns.setdefault(name, origin)
                in_order.append(origin)
        level.aliases = {folded(item.alias): item.expression for item in select.items if item.alias}
        keys = [sort.operands[0] for sort in select.ordering]
        for expression in [*select.conditions, *select.grouping, *keys]:
            self._resolve(expression, level)
        for key in [*select.grouping, *keys]:
            text = self._statement[key.at].text
            if key.kind == "number" and text.isdecimal() and 0 < int(text) <= len(in_order):
                self.uses[key] = Use(None, text, [], in_order[int(text) - 1])
            elif key.kind == "name" and key in keys:
                # Only in ORDER BY does an alias come before a column of that name.
                name = ".".join(self._statement[key.at].parts)
                if folded(name) in level.aliases:
                    self.uses[key] = Use(None, name, [], level.aliases[folded(name)])
        return columns

    def _columns_of(self, item: Item, level: _Level) -> list[tuple[str, Origin]]:
        expression, use = item.expression, self.uses.get(item.expression)
        if expression.kind == "star":
            tables = [each for each in level.relations if not use or use.table == each.name]
            return [column for table in tables for column in table.columns.items()]
        name = [use.name, *use.keys][-1] if use else self._statement.source(expression)
        return [(folded(item.alias or name), expression)]

    def _relation(self, source: Source, level: _Level) -> _Relation:
        table, name, qualifiers = source.table, "", []
        columns: Columns
        if isinstance(table, Query):
            columns = self._query(table, level.outer, level.defined)
        elif isinstance(table, Expression):
            self._resolve(table, level)
            name, columns = table.word, dict.fromkeys(_JSON_COLUMNS)
        elif table.kind == "name":
            name = table.parts[0]
            columns = level.defined.get(folded(name), {})
        else:
            loaded = self._catalog.tables[table.text]
            name, qualifiers = self._catalog.table_name(loaded), _qualifiers(loaded.ref)
            columns = {folded(self._catalog.column_name(c.name)): c for c in loaded.columns}
        if source.alias is not None:
            name, qualifiers = source.alias, []
        return _Relation(name, [folded(each) for each in qualifiers or [name]], columns)

    def _resolve(self, expression: Expression, level: _Level) -> None:
        token = self._statement[expression.at]
        if expression.kind in ("name", "star") and (use := self._look_up(token, level)):
            self.uses[expression] = use
        if self._is_document(expression):
            return
        if expression.query:
            self._query(expression.query, level, level.defined)
        for each in expression.operands + expression.clauses:
            self._resolve(each, level)

    def _is_document(self, expression: Expression) -> bool:
        token = self._statement[expression.span.start]
        if not token.ref or token.ref != self._statement.source(expression):
            return False
        is_no_sql = token.parts == [token.ref] and not token.ref.isidentifier()
        if not (is_no_sql or self._catalog.maps.has(root_of(token.ref))):
            return False
        try:
            self._catalog.add_document(token.ref)
        except (WrongKind, UnknownHandle, InvalidRef):
            # `m1.tags` may also be the column `tags` of the table `m1`.
            use = self.uses.get(expression)
            if expression.kind != "operator" and not (use and use.origin):
                raise
            return False
        self.uses.pop(expression, None)
        self.documents[expression] = token.ref
        return True

    def _look_up(self, token: Token, start: _Level) -> Use | None:
        levels = [start]
        while levels[-1].outer:
            levels.append(levels[-1].outer)
        parts = token.parts
        for length in range(len(parts) - 1, 0, -1):
            qualifier, (name, *keys) = folded(".".join(parts[:length])), parts[length:]
            for level in levels:
                for table in (each for each in level.relations if qualifier in each.qualifiers):
                    inner = self._name_among(name, table.columns) or name
                    origin = table.columns.get(folded(inner))
                    return Use(table.name, inner, keys, origin, level is not start)
        for level in levels if parts else ():
            for columns in [*(each.columns for each in level.relations), level.aliases]:
                if found := self._name_among(parts[0], columns):
                    origin = columns[folded(found)]
                    return Use(None, found, parts[1:], origin, level is not start)
        return None

    def _name_among(self, name: str, columns: Columns) -> str | None:
        spellings = self._catalog.column_name(name), name
        return next((each for each in spellings if folded(each) in columns), None)


def _qualifiers(ref: str) -> list[str]:
    """With no alias, the columns of `m1.rows` are `m1.rows.id`, `rows.id` and `m1.id`."""
    return [ref, *re.findall(r"\.(\w+)(?:\[.*\])?$", ref), root_of(ref)]
