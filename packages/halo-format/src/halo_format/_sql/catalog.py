"""What a query reads: its tables, and whole refs as JSON."""

import re
import string
from collections import Counter

from halo_format._query.budget import Budget
from halo_format._query.paths import Maps
from halo_format._sql.statement import Statement
from halo_format._sql.tables import Table, TableLoader
from halo_format._values.plain import clean_text, compact
from halo_format._values.stored import load

CASE_MARK = "\x1f"
"""Sets apart, inside SQLite, names that differ only by case."""

_ASCII_FOLD = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_ROOT = re.compile(r'(?:\w+\()*(?:"([^"]*)"|([\w:$-]+))')


def folded(name: str) -> str:
    """As SQLite compares names."""
    return name.translate(_ASCII_FOLD)


def root_of(ref: str) -> str:
    """The map that a ref starts from."""
    root = _ROOT.match(ref)
    return (root[1] or root[2] or "") if root else ""


class Catalog:
    def __init__(
        self, statement: Statement, maps: Maps, budget: Budget, notes: dict[str, None]
    ) -> None:
        self.maps, self._budget = maps, budget
        self._loader = TableLoader(maps, budget, notes)
        named = {folded(part) for token in statement.tokens for part in token.parts}
        takes_all = "NATURAL" in statement.words or any(
            item.expression.kind == "star" for select in statement.selects for item in select.items
        )
        refs = dict.fromkeys(token.text for token in statement.tokens if token.kind == "table")
        self.tables = {
            ref: self._loader.table(ref, lambda name: takes_all or folded(name) in named)
            for ref in refs
        }
        self.documents: dict[str, str] = {}
        """The JSON of each ref that is a function's argument."""
        self._cased = self._names_that_differ_by_case()

    def add_document(self, ref: str) -> None:
        if ref not in self.documents:
            value = load(self._loader.value(ref))
            self._budget.build(self._budget.weigh(value))
            self.documents[ref] = clean_text(value if isinstance(value, str) else compact(value))

    def table_name(self, table: Table) -> str:
        """Its name inside SQLite. It is numbered, since two refs may differ only by case."""
        return f"{table.ref}{CASE_MARK}{list(self.tables).index(table.ref)}"

    def column_name(self, name: str) -> str:
        """Its name inside SQLite."""
        return self._cased.get(name, name)

    def _names_that_differ_by_case(self) -> dict[str, str]:
        clashing = set()
        for table in self.tables.values():
            counts = Counter(folded(column.name) for column in table.columns)
            clashing |= {name for name, count in counts.items() if count > 1}
        names = (column.name for table in self.tables.values() for column in table.columns)
        spellings = dict.fromkeys(name for name in names if folded(name) in clashing)
        return {name: f"{name}{CASE_MARK}{at}" for at, name in enumerate(spellings)}
