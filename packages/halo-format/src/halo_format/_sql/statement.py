"""As much of a query's structure as we need. Whether it is sound SQL is for SQLite to say."""

from collections.abc import Iterator
from dataclasses import dataclass

from halo_format._errors import InvalidRef
from halo_format._sql.tokens import AFTER_TABLES, Token, tokenise

_NOTHING = Token("mark", "", 0)
_NO_ALIAS = AFTER_TABLES | {
    "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "ON", "USING", "END", "NULL",
    "ISNULL", "NOTNULL", "TRUE", "FALSE",
}  # fmt: skip
_OPERATORS = {
    "SELECT", "DISTINCT", "ALL", "AND", "OR", "NOT", "IS", "IN", "LIKE", "GLOB", "REGEXP",
    "BETWEEN", "ESCAPE", "COLLATE", "OVER", "FROM",
}  # fmt: skip


@dataclass(frozen=True)
class Item:
    """One column of a SELECT."""

    span: range
    """Its expression's tokens."""
    alias: str | None


@dataclass(frozen=True)
class Select:
    items: list[Item]
    grouping: range | None
    """The tokens after GROUP BY."""


class Statement:
    def __init__(self, sql: str) -> None:
        self.sql = sql
        self.tokens = tokenise(sql)
        while self.tokens[-1].word == ";":
            self.tokens.pop()
        self.words = [token.word for token in self.tokens]
        if ";" in self.words:
            raise InvalidRef("A ref is one statement: send each as a ref of its own.")
        self.selects = [self._select(at) for at, word in enumerate(self.words) if word == "SELECT"]

    def __getitem__(self, at: int) -> Token:
        """An empty token past either end."""
        return self.tokens[at] if 0 <= at < len(self.tokens) else _NOTHING

    def source(self, span: range) -> str:
        return self.sql[self[span.start].start : self[span.stop - 1].end]

    @property
    def takes_every_column(self) -> bool:
        return "NATURAL" in self.words or any(
            self[item.span.start].text.endswith("*")
            for select in self.selects
            for item in select.items
        )

    def calls(self, *names: str) -> Iterator[int]:
        """The positions of the calls of these functions."""
        return (at for at, word in enumerate(self.words) if word in names and self.is_call(at))

    def is_call(self, at: int) -> bool:
        return self[at + 1].word == "("

    def closing(self, opening: int) -> int:
        return self.find(opening + 1, self[opening].depth + 1)

    def find(self, start: int, depth: int, *words: str) -> int:
        """The first of these words at this depth, or else the end of what is so deep."""
        for at in range(start, len(self.tokens)):
            if self[at].depth < depth or (self[at].depth == depth and self.words[at] in words):
                return at
        return len(self.tokens)

    def first_argument(self, call: int) -> range:
        start = call + 2 + (self[call + 2].word in ("DISTINCT", "ALL"))
        return range(start, self.find(start, self[call].depth + 1, ",", "AS", "ORDER"))

    def alias_of_table(self, at: int) -> str | None:
        alias = self[at + 1 + (self[at + 1].word == "AS")]
        return alias.parts[0] if alias.kind == "name" and alias.word not in _NO_ALIAS else None

    def _select(self, at: int) -> Select:
        depth = self[at].depth
        start = at + 1 + (self[at + 1].word in ("DISTINCT", "ALL"))
        items = []
        while True:
            stop = self.find(start, depth, ",", "FROM", *AFTER_TABLES)
            while self[stop].word == "FROM" and self[stop - 1].word == "DISTINCT":
                stop = self.find(stop + 1, depth, ",", "FROM", *AFTER_TABLES)
            items.append(self._item(start, stop))
            if self[stop].word != ",":
                break
            start = stop + 1
        group = self.find(stop, depth, *AFTER_TABLES - {"WHERE"})
        if self[group].word != "GROUP":
            return Select(items, None)
        return Select(items, range(group + 2, self.find(group + 2, depth, *AFTER_TABLES)))

    def _item(self, start: int, stop: int) -> Item:
        last, before = self[stop - 1], self[stop - 2]
        if stop - start > 2 and before.word == "AS":
            return Item(range(start, stop - 2), last.parts[0] if last.parts else last.text[1:-1])
        ends_operand = before.word == ")" or (
            before.kind != "mark" and before.word not in _OPERATORS
        )
        if stop - start > 1 and last.kind == "name" and last.word not in _NO_ALIAS and ends_operand:
            return Item(range(start, stop - 1), last.parts[0])
        return Item(range(start, stop), None)
