"""Parsing SQLite's SELECT. What else may be wrong with a query is for SQLite to say."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

from halo_format._errors import InvalidRef
from halo_format._sql.tokens import AFTER_TABLES, Token, tokenise
from halo_format._sql.tree import SORT, Definition, Expression, Item, Query, Select, Source
from halo_format._values.names import clip

_T = TypeVar("_T")

_END = Token("mark", "", 0)
_LOOSEST_FIRST = [
    "OR", "AND", "", "= == != <> IS IN LIKE GLOB REGEXP BETWEEN ISNULL NOTNULL NOT", "< <= > >=",
    "ESCAPE", "& | << >>", "+ -", "* / %", "|| -> ->>", "COLLATE",
]  # fmt: skip
_BINDING = {word: at for at, words in enumerate(_LOOSEST_FIRST, 1) for word in words.split()}
_BINDING_OF_PREFIX = {"NOT": 3, "-": 12, "+": 12, "~": 12}
_JOIN_WORDS = ("NATURAL", "INNER", "LEFT", "RIGHT", "FULL", "OUTER", "CROSS")
_RESERVED = (AFTER_TABLES - {"WINDOW"}) | {
    "ALL", "AND", "AS", "BETWEEN", "CASE", "COLLATE", "DISTINCT", "ELSE", "FROM", "IN", "IS",
    "JOIN", "NOT", "ON", "OR", "SELECT", "THEN", "USING", "VALUES", "WHEN",
}  # fmt: skip
_DATES = "use date(x), strftime('%Y', x), date(x, '-7 days') and julianday(a) - julianday(b)"
_OTHER_DIALECTS = {
    **dict.fromkeys(["EXTRACT", "INTERVAL"], f"For dates, {_DATES}."),
    "ILIKE": "Write LIKE, which ignores case.",
    "QUALIFY": "Filter by a window function in an outer query.",
    "TOP": "Write LIMIT at the end.",
    "WITHIN": "Write percentile_cont(x, 0.5).",
}


class Statement:
    """Raises `InvalidRef`."""

    def __init__(self, sql: str) -> None:
        self.sql = sql
        self.tokens = tokenise(sql)
        while self.tokens[-1].word == ";":
            self.tokens.pop()
        self.words = [token.word for token in self.tokens]
        if ";" in self.words:
            raise InvalidRef("A ref is one statement: send each as a ref of its own.")
        self.selects: list[Select] = []
        self.expressions: list[Expression] = []
        """All of them at any depth, as are `selects`."""
        self.joined_by: list[int] = []
        """The names in USING."""
        self._at = 0
        self.query = self._query()
        if self._at < len(self.tokens):
            self._fail()

    def __getitem__(self, at: int) -> Token:
        """An empty token past the end."""
        return self.tokens[at] if at < len(self.tokens) else _END

    def source(self, expression: Expression) -> str:
        return self.sql[self[expression.span.start].start : self[expression.span.stop - 1].end]

    def text(self, expression: Expression) -> str | None:
        """The value of a literal text."""
        literal = self[expression.at].text
        return literal[1:-1].replace("''", "'") if expression.kind == "text" else None

    # Each method below reads one construct, starting at the next token.

    def _query(self) -> Query:
        definitions = []
        if self._take("WITH"):
            self._take("RECURSIVE")
            definitions = self._list(self._definition)
        selects = [self._select()]
        while self._take("UNION", "INTERSECT", "EXCEPT"):
            self._take("ALL")
            selects.append(self._select())
        selects[0].ordering = self._ordering()
        while self._take("LIMIT", "OFFSET"):
            selects[0].conditions += self._list(self._expression)
        return Query(definitions, selects)

    def _definition(self) -> Definition:
        name = self._name()
        columns = self._enclosed(lambda: self._list(self._name)) if self._next == "(" else []
        self._expect("AS")
        self._take("NOT")
        self._take("MATERIALIZED")
        return Definition(name, columns, self._enclosed(self._query))

    def _select(self) -> Select:
        self.selects.append(select := Select())
        if self._take("VALUES"):
            select.conditions = self._list(self._expression)
            return select
        self._expect("SELECT")
        self._take("DISTINCT", "ALL")
        select.items = self._list(lambda: Item(self._expression(), self._alias()))
        if self._take("FROM"):
            self._joins(select)
        if self._take("WHERE"):
            select.conditions.append(self._expression())
        select.grouping = self._by("GROUP", self._expression)
        if self._take("HAVING"):
            select.conditions.append(self._expression())
        if self._take("WINDOW"):
            self._list(lambda: self._named_window(select))
        return select

    def _joins(self, select: Select) -> None:
        while True:
            self._source(select)
            if self._take("ON"):
                select.conditions.append(self._expression())
            elif self._take("USING"):
                self._enclosed(lambda: self._list(self._joined_name))
            while self._take(*_JOIN_WORDS):
                pass
            if not self._take(",", "JOIN"):
                return

    def _joined_name(self) -> None:
        self.joined_by.append(self._at)
        self._name()

    def _source(self, select: Select) -> None:
        token = self[self._at]
        if self._opens_query():
            select.sources.append(Source(self._enclosed(self._query), self._alias()))
        elif token.word == "(":
            self._enclosed(lambda: self._joins(select))
            if alias := self._alias():
                select.sources[-1] = replace(select.sources[-1], alias=alias)
        elif token.kind == "name" and self[self._at + 1].word == "(":
            select.sources.append(Source(self._operand(), self._alias()))
        elif token.kind in ("table", "name"):
            self._at += 1
            select.sources.append(Source(token, self._alias()))
        else:
            self._fail()

    def _alias(self) -> str | None:
        token = self[self._at]
        is_keyword = token.word in _RESERVED or token.word in (*_JOIN_WORDS, "WINDOW")
        if self._take("AS") or (token.kind in ("name", "text") and not is_keyword):
            return self._name()
        return None

    def _name(self) -> str:
        token = self[self._at]
        if token.kind not in ("name", "text"):
            self._fail()
        self._at += 1
        return token.parts[0] if token.parts else token.text[1:-1]

    def _ordering(self) -> list[Expression]:
        return self._by("ORDER", self._sort_key)

    def _sort_key(self) -> Expression:
        key = self._expression()
        self._take("ASC", "DESC")
        if self._take("NULLS"):
            self._take("FIRST", "LAST")
        return self._made("operator", SORT, key.at, key.span.start, operands=[key])

    def _named_window(self, select: Select) -> None:
        self._name()
        self._expect("AS")
        select.conditions += self._window()

    def _window(self) -> list[Expression]:
        depth = self[self._at].depth
        self._expect("(")
        if self._next not in ("PARTITION", "ORDER", ")"):
            self._name()
        keys = self._by("PARTITION", self._expression) + self._ordering()
        # Its frame names no column.
        while self[self._at].depth > depth:
            self._at += 1
        self._expect(")")
        return keys

    def _expression(self, above: int = 0) -> Expression:
        """As far as its operators bind more tightly than `above`."""
        left = self._operand()
        while (binding := _BINDING.get(self._next, 0)) > above:
            at = self._at
            word = self._operator()
            operands = [left, *self._right_side(word.removeprefix("NOT "), binding)]
            left = self._made("operator", word, at, left.span.start, operands=operands)
        return left

    def _operator(self) -> str:
        negation = "NOT " if self._take("NOT") else ""
        word = negation + self._expect(*_BINDING, "NULL")
        if word == "IS":
            self._take("NOT")
            if self._take("DISTINCT"):
                self._expect("FROM")
        return word

    def _right_side(self, operator: str, binding: int) -> list[Expression]:
        if operator == "COLLATE":
            self._name()
        if operator in ("COLLATE", "ISNULL", "NOTNULL", "NULL"):
            return []
        if operator == "IN" and self._next == "(" and not self._opens_query():
            return self._enclosed(self._arguments)
        operands = [self._expression(binding)]
        if operator == "IN" and operands[0].kind == "name":
            # The name of a table, which is no value.
            operands[0].kind = "keyword"
        if operator == "BETWEEN":
            self._expect("AND")
            operands.append(self._expression(binding))
        return operands

    def _operand(self) -> Expression:
        at, token = self._at, self[self._at]
        if self._opens_query():
            return self._made("query", "", at, at, query=self._enclosed(self._query))
        if token.word == "(":
            first, *more = self._enclosed(lambda: self._list(self._expression))
            if more:
                return self._made("operator", ",", at, at, operands=[first, *more])
            first.span = range(at, self._at)
            return first
        if word := self._take(*_BINDING_OF_PREFIX):
            operands = [self._expression(_BINDING_OF_PREFIX[word])]
            return self._made("operator", word, at, at, operands=operands)
        if self._take("CASE"):
            return self._made("operator", "CASE", at, at, operands=self._cases())
        if word := self._take("NULL", "TRUE", "FALSE"):
            return self._made("keyword", word, at, at)
        if token.word in _RESERVED or (token.kind in ("mark", "table") and token.word != "*"):
            self._fail()
        self._at += 1
        if token.kind == "name" and self._next == "(":
            return self._call(at)
        if self[self._at].text.startswith("[") and self[self._at].start == token.end:
            name = clip(token.text, 60)
            raise InvalidRef(
                f"SQL has no subscripts: write {name}->>'$[0]' or {name}->>'$.key'. A ref can stand"
                " only after FROM or JOIN, or in json_each()."
            )
        is_star = token.kind != "text" and token.text.endswith("*")
        return self._made("star" if is_star else token.kind, "", at, at)

    def _cases(self) -> list[Expression]:
        parts = [] if self._next == "WHEN" else [self._expression()]
        while self._take("WHEN", "THEN", "ELSE"):
            parts.append(self._expression())
        self._expect("END")
        return parts

    def _call(self, at: int) -> Expression:
        name = self[at].word
        if name == "EXISTS":
            return self._made("operator", name, at, at, operands=[self._operand()])
        self._expect("(")
        self._take("DISTINCT", "ALL")
        operands, cast_to, is_window = self._arguments(), "", False
        if name == "CAST" and self._take("AS"):
            cast_to = self._next
            while self[self._at].depth > self[at].depth:
                self._at += 1
        clauses = self._ordering()
        self._expect(")")
        if self[self._at + 1].word == "(" and self._take("FILTER"):
            self._at += 1
            self._expect("WHERE")
            clauses.append(self._expression())
            self._expect(")")
        if self[self._at + 1].word not in (",", ")", "FROM", "") and self._take("OVER"):
            is_window = True
            if self._next == "(":
                clauses += self._window()
            else:
                self._name()
        parts = {"operands": operands, "clauses": clauses, "cast_to": cast_to}
        return self._made("call", name, at, at, is_window=is_window, **parts)

    def _arguments(self) -> list[Expression]:
        return [] if self._next == ")" else self._list(self._expression)

    def _made(self, kind: str, word: str, at: int, start: int, **parts: Any) -> Expression:
        self.expressions.append(made := Expression(kind, word, at, range(start, self._at), **parts))
        return made

    @property
    def _next(self) -> str:
        return self[self._at].word

    def _opens_query(self) -> bool:
        return self._next == "(" and self[self._at + 1].word in ("SELECT", "WITH", "VALUES")

    def _take(self, *words: str) -> str:
        """The next token's word if it is one of these, which is then read."""
        if (word := self._next) not in words:
            return ""
        self._at += 1
        return word

    def _expect(self, *words: str) -> str:
        return self._take(*words) or self._fail()

    def _list(self, read: Callable[[], _T]) -> list[_T]:
        found = [read()]
        while self._take(","):
            found.append(read())
        return found

    def _by(self, word: str, read: Callable[[], _T]) -> list[_T]:
        return self._list(read) if self._take(word) and self._expect("BY") else []

    def _enclosed(self, read: Callable[[], _T]) -> _T:
        self._expect("(")
        found = read()
        self._expect(")")
        return found

    def _fail(self) -> NoReturn:
        token = self[self._at]
        near = clip(token.text, 60)
        fault = f'near "{near}": syntax error.' if near else "incomplete input."
        advice = [_OTHER_DIALECTS[word] for word in self.words if word in _OTHER_DIALECTS]
        if token.word in _RESERVED:
            advice.append(f'If it is a column, write it in double quotes: "{near}".')
        advice.append("This is SQLite's SQL, with refs as its tables.")
        raise InvalidRef(f"{fault} {advice[0]}")
