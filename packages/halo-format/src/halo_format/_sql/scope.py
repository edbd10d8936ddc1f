"""What the names in a query stand for: its tables, their columns, and whole maps as JSON."""

import re
import string
from collections import Counter
from dataclasses import dataclass

from halo_format._errors import InvalidRef, UnknownHandle, WrongKind
from halo_format._query.budget import Budget
from halo_format._query.paths import Maps
from halo_format._sql.columns import Column
from halo_format._sql.statement import Statement
from halo_format._sql.tables import Table, TableLoader
from halo_format._sql.tokens import Token
from halo_format._values.plain import clean_text, compact
from halo_format._values.stored import load

CASE_MARK = "\x1f"
"""Sets apart, inside SQLite, the names of columns that differ only by case."""

_ASCII_FOLD = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_ROOT = re.compile(r'(?:\w+\()*(?:"([^"]*)"|([\w:$-]+))')
_PATH = re.compile(r"\w+(?:\.\w+)*")
_JSON_TABLES = ("JSON_EACH", "JSON_TREE")
_JSON_COLUMNS = frozenset(["key", "value", "type", "atom", "id", "parent", "fullkey", "path"])


def folded(name: str) -> str:
    """As SQLite compares names."""
    return name.translate(_ASCII_FOLD)


@dataclass(frozen=True)
class Use:
    """A name in the query that stands for a column, or for a path into it."""

    table: str | None
    """The name of its table inside SQLite, if the query gave one."""
    name: str
    column: Column | None
    """`None` where the query may have given the name another meaning."""
    keys: list[str]
    """The further parts of `properties.mag`."""


class Scope:
    def __init__(
        self, statement: Statement, maps: Maps, budget: Budget, notes: dict[str, None]
    ) -> None:
        self._statement = statement
        loader = TableLoader(maps, budget, notes)
        named = {folded(part) for token in statement.tokens for part in token.parts}
        takes_all = statement.takes_every_column
        self.tables: dict[str, Table] = {}
        """By ref, which is also a table's name inside SQLite."""
        self._qualifiers: dict[tuple[str, ...], tuple[str, Table]] = {}
        for at, token in enumerate(statement.tokens):
            if token.kind == "table":
                if token.text not in self.tables:
                    table = loader.table(
                        token.text, lambda name: takes_all or folded(name) in named
                    )
                    self.tables[token.text] = table
                self._add_qualifiers(self.tables[token.text], statement.alias_of_table(at))
        self._own_names = self._names_given()
        self._cased = self._names_that_differ_by_case()
        self.documents: dict[str, str] = {}
        """The JSON of each ref that is a function's argument."""
        for token in statement.tokens:
            if token.ref and token.ref not in self.documents and self._may_be_a_ref(token, maps):
                try:
                    value = load(loader.value(token.ref))
                except (WrongKind, UnknownHandle, InvalidRef):
                    # `m1.tags` may also be the column `tags` of the table `m1`.
                    if token.parts == [token.ref] or not self.use(token).column:
                        raise
                else:
                    budget.build(budget.weigh(value))
                    text = value if isinstance(value, str) else compact(value)
                    self.documents[token.ref] = clean_text(text)

    def name_of(self, table: Table) -> str:
        """Numbered, since two refs may differ only by case."""
        return f"{table.ref}{CASE_MARK}{list(self.tables).index(table.ref)}"

    def inner_name(self, column: str) -> str:
        return self._cased.get(column, column)

    def use(self, token: Token) -> Use:
        parts = token.parts
        name, tables = None, list(self.tables.values())
        for length in range(len(parts) - 1, 0, -1):
            if qualified := self._qualifiers.get(tuple(map(folded, parts[:length]))):
                name, tables, parts = qualified[0], [qualified[1]], parts[length:]
                break
        columns = [each for table in tables for each in table.columns if self._is(each, parts[0])]
        is_sure = len(columns) == 1 and (
            name is not None or folded(parts[0]) not in self._own_names
        )
        column = columns[0] if is_sure else None
        if len(parts) > 1 and not (column and column.is_nested):
            return (
                Use(name, parts[-1], None, [])
                if name is None
                else Use(name, ".".join(parts), None, [])
            )
        return Use(name, parts[0], column, parts[1:])

    def table_of(self, column: Column) -> Table:
        return next(table for table in self.tables.values() if column in table.columns)

    def _is(self, column: Column, name: str) -> bool:
        return folded(self.inner_name(column.name)) == folded(self.inner_name(name))

    def _add_qualifiers(self, table: Table, alias: str | None) -> None:
        """With no alias, the columns of `m1.rows` are `m1.rows.id`, `rows.id` and `m1.id`."""
        if alias is not None:
            self._qualifiers[folded(alias),] = alias, table
            return
        path = folded(table.ref).split(".") if _PATH.fullmatch(table.ref) else []
        last = re.search(r"\.(\w+)(?:\[.*\])?$", table.ref)
        for parts in (path, [last[1]] if last else [], [_root_of(table.ref)]):
            if parts:
                self._qualifiers.setdefault(tuple(map(folded, parts)), (self.name_of(table), table))

    def _names_given(self) -> set[str]:
        """Those that the query itself gives to columns and tables."""
        statement = self._statement
        names = {item.alias for select in statement.selects for item in select.items}
        for at, token in enumerate(statement.tokens):
            if token.word == ")":
                names.add(statement.alias_of_table(at))
            if token.kind == "name" and statement[at - 1].word in ("FROM", "JOIN"):
                names |= {token.parts[0], statement.alias_of_table(at)}
            # The columns of `WITH t(a, b) AS (…)`.
            end = statement.closing(at) if token.word == "(" else at
            if statement.words[end : end + 3] == [")", "AS", "("]:
                names.update(part for each in statement.tokens[at:end] for part in each.parts)
        reads_json = any(word in _JSON_TABLES for word in statement.words)
        return {folded(name) for name in names if name} | (_JSON_COLUMNS if reads_json else set())

    def _names_that_differ_by_case(self) -> dict[str, str]:
        clashing = set()
        for table in self.tables.values():
            counts = Counter(folded(column.name) for column in table.columns)
            clashing |= {name for name, count in counts.items() if count > 1}
        names = (column.name for table in self.tables.values() for column in table.columns)
        spellings = dict.fromkeys(name for name in names if folded(name) in clashing)
        return {name: f"{name}{CASE_MARK}{at}" for at, name in enumerate(spellings)}

    def _may_be_a_ref(self, token: Token, maps: Maps) -> bool:
        is_no_sql = token.parts == [token.ref] and not token.ref.isidentifier()
        return is_no_sql or maps.has(_root_of(token.ref))


def _root_of(ref: str) -> str:
    root = _ROOT.match(ref)
    return (root[1] or root[2] or "") if root else ""
