"""The statement that SQLite is given: refs become names, and silent mistakes become loud."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from halo_format._errors import InvalidRef
from halo_format._sql.catalog import Catalog
from halo_format._sql.columns import JSON, LARGEST_INTEGER, Column, json_path
from halo_format._sql.scope import Scope, Use
from halo_format._sql.statement import Statement
from halo_format._sql.tokens import quoted
from halo_format._sql.tree import Expression, Item

AS_NUMBER, LEADING_DIGITS, WATCH = "halo_number", "halo_digits", "halo_watch"
EQUALITIES = ("=", "==", "!=", "<>", "IS", "IN", "NOT IN")
ORDERINGS = ("<", "<=", ">", ">=", "BETWEEN", "NOT BETWEEN")
ARITHMETIC = ("+", "-", "*", "/", "%")
_TAKE_NUMBERS = {
    "SUM", "TOTAL", "AVG", "MEDIAN", "PERCENTILE", "PERCENTILE_CONT", "PERCENTILE_DISC", "ROUND",
    "ABS", "CEIL", "CEILING", "FLOOR", "TRUNC", "SQRT", "POW", "POWER", "MOD", "EXP", "LN", "LOG",
    "LOG10", "LOG2", "SIGN",
}  # fmt: skip
_GIVE_NUMBERS = {
    *_TAKE_NUMBERS, *ARITHMETIC, *EQUALITIES, *ORDERINGS, "AND", "OR", "NOT", "LIKE", "REGEXP",
    "COUNT", "LENGTH", "INSTR", "JSON_ARRAY_LENGTH", "JULIANDAY", "UNIXEPOCH", "RANK",
    "DENSE_RANK", "ROW_NUMBER", "NULL", "TRUE", "FALSE",
}  # fmt: skip
_GIVE_AN_OPERAND = ("MIN", "MAX", "COALESCE", "IFNULL", "NULLIF", "LAG", "LEAD")
_NUMBER_TYPES = ("INT", "BIGINT", "REAL", "FLOAT", "DOUBLE", "NUMERIC", "DECIMAL")
_ABSENT_TYPES = {
    "DATE": "date(x)",
    "TIME": "time(x)",
    "DATETIME": "datetime(x)",
    "TIMESTAMP": "datetime(x)",
    "STRING": "CAST(x AS TEXT)",
    "JSON": "json(x)",
}
_MAX_SEEN = 5000
_MAX_SEEN_LENGTH = 100


@dataclass
class Watch:
    """The first distinct values that an expression takes while the query runs."""

    seen: dict[Any, None] = field(default_factory=dict)

    def see(self, value: Any) -> Any:
        if len(self.seen) < _MAX_SEEN and type(value) is not bytes:
            self.seen[value[:_MAX_SEEN_LENGTH] if type(value) is str else value] = None
        return value


class _Wrapping(NamedTuple):
    span: range
    before: str
    after: str


class Rewrite:
    """Documents are bound as `?1`, `?2`, … in the order of `catalog.documents`."""

    def __init__(self, statement: Statement, catalog: Catalog, scope: Scope) -> None:
        self._statement, self._catalog, self._scope = statement, catalog, scope
        self.watches: list[Watch] = []
        self._wrappings: list[_Wrapping] = []
        self._are_numbers: dict[Expression, bool] = {}
        self._pieces = [
            quoted(catalog.table_name(catalog.tables[token.text]))
            if token.kind == "table"
            else token.text
            for token in statement.tokens
        ]
        for at in statement.joined_by:
            self._pieces[at] = quoted(catalog.column_name("".join(statement[at].parts)))
        inside_refs = {each for document in scope.documents for each in document.walk()}
        self.expressions = [each for each in statement.expressions if each not in inside_refs]
        """Those that SQLite evaluates."""
        for document, ref in scope.documents.items():
            self._pieces[document.span.start : document.span.stop] = [""] * len(document.span)
            self._pieces[document.at] = f"?{list(catalog.documents).index(ref) + 1}"
        for expression in self.expressions:
            self._correct(expression)
        self._keep_fractions()

    def sql(self) -> str:
        items = (item for select in self._statement.selects for item in select.items)
        names = [
            _Wrapping(item.expression.span, "", f" AS {quoted(name)}")
            for item in items
            if (name := self._lost_name(item))
        ]
        return self._text(range(len(self._pieces)), self._wrappings + names)

    def watch(self, expression: Expression) -> Watch:
        self._wrap(expression, f"{WATCH}({len(self.watches)}, ")
        self.watches.append(watch := Watch())
        return watch

    def watch_count(self, expression: Expression, beside: Expression) -> Watch:
        """Watch how many values it has in each group of the aggregate `beside` it."""
        count = f"count(DISTINCT {self._text(expression.span, self._wrappings)})"
        self._wrap(beside, f"iif({WATCH}({len(self.watches)}, {count}) < 0, NULL, ")
        self.watches.append(watch := Watch())
        return watch

    def is_number(self, expression: Expression) -> bool:
        """Whether it is sure to be a number or null."""
        origin = self._scope.origin(expression)
        if isinstance(origin, Column):
            return origin.kinds <= {"number", "boolean"} and not origin.has_big_integers
        if origin not in self._are_numbers:
            self._are_numbers[origin] = (
                origin.kind == "number"
                or origin.word in _GIVE_NUMBERS
                or origin.cast_to.startswith(_NUMBER_TYPES)
                or (origin.word in _GIVE_AN_OPERAND and all(map(self.is_number, origin.operands)))
            )
        return self._are_numbers[origin]

    def _correct(self, expression: Expression) -> None:
        word, operands = expression.word, expression.operands
        if expression.kind != "number" and (use := self._scope.uses.get(expression)):
            self._pieces[expression.at] = _spelled(use, is_star=expression.kind == "star")
        elif word in _TAKE_NUMBERS:
            # SQLite takes the text '1,200' for the number 1.
            self._check_numbers(operands[:1], AS_NUMBER)
        elif word in ARITHMETIC or expression.cast_to.startswith(_NUMBER_TYPES):
            self._check_numbers(operands, LEADING_DIGITS)
        elif instead := _ABSENT_TYPES.get(expression.cast_to):
            raise InvalidRef(f"SQLite has no type {expression.cast_to}: write {instead}.")
        elif word in EQUALITIES:
            for literal in (each for each in operands if each.kind == "number"):
                # A column holds such integers as text, and SQLite would make this one a float.
                digits = self._pieces[literal.at]
                if digits.isdecimal() and int(digits) > LARGEST_INTEGER:
                    self._pieces[literal.at] = f"'{digits}'"
        elif word in ("JSON_GROUP_ARRAY", "JSON_GROUP_OBJECT", "JSON_ARRAY", "JSON_OBJECT"):
            for operand in operands:
                origin = self._scope.origin(operand)
                if isinstance(origin, Column) and origin.declared_type == JSON:
                    self._wrap(operand, "json(")

    def _check_numbers(self, operands: list[Expression], check: str) -> None:
        for operand in operands:
            if operand.kind != "star" and not self.is_number(operand):
                self._wrap(operand, f"{check}(")

    def _keep_fractions(self) -> None:
        divisions = {each for each in self.expressions if each.word == "/"}
        for product in (each for each in self.expressions if each.word == "*"):
            # Only whole division gives `year / 10 * 10` a meaning, but `count(*) / 100 * 100`
            # is a percentage.
            division, factor = product.operands
            if division.word == "/" and division.operands[0].word not in ("COUNT", "SUM"):
                divisor = self._statement.source(division.operands[1])
                if divisor.isdecimal() and divisor == self._statement.source(factor):
                    divisions.discard(division)
        for division in divisions:
            self._pieces[division.at] = "* 1.0 /"

    def _lost_name(self, item: Item) -> str | None:
        """SQLite would name a column after our spelling of it."""
        expression = item.expression
        if item.alias is not None or expression.kind == "star":
            return None
        if expression.kind != "name":
            return self._statement.source(expression)
        use = self._scope.uses.get(expression)
        is_wrapped = any(each.span == expression.span for each in self._wrappings)
        return [use.name, *use.keys][-1] if use and (use.keys or is_wrapped) else None

    def _wrap(self, expression: Expression, opening: str) -> None:
        self._wrappings.append(_Wrapping(expression.span, opening, ")"))

    def _text(self, span: range, wrappings: list[_Wrapping]) -> str:
        pieces = list(self._pieces)
        for inner, before, after in sorted(wrappings, key=lambda each: len(each.span)):
            if inner.start in span and inner.stop <= span.stop:
                pieces[inner.start] = before + pieces[inner.start]
                pieces[inner.stop - 1] += after
        return " ".join(pieces[span.start : span.stop])


def _spelled(use: Use, is_star: bool) -> str:
    name = "*" if is_star else quoted(use.name)
    name = name if use.table is None else f"{quoted(use.table)}.{name}"
    path = json_path(use.keys).replace("'", "''")
    return f"({name} ->> '{path}')" if use.keys else name
