"""Queries that SQLite answers without complaint, and that are unlikely to ask what was meant."""

import re
from collections.abc import Iterator
from itertools import islice

from halo_format._query.compare import NUMERAL
from halo_format._query.names import clip, preview
from halo_format._sql.columns import BIG_INTEGER, Column
from halo_format._sql.rewrite import json_path, rounds_down
from halo_format._sql.scope import Scope, folded
from halo_format._sql.statement import Select, Statement
from halo_format._sql.tokens import Token

_EQUALITIES = ("=", "==", "!=", "<>", "IS", "IN")
_ORDERINGS = ("<", "<=", ">", ">=", "BETWEEN")
_ARITHMETIC = ("+", "-", "*", "/", "%")
_DATE_FUNCTIONS = ("DATE", "TIME", "DATETIME", "JULIANDAY", "UNIXEPOCH", "STRFTIME")
_AGGREGATES = {
    "COUNT", "SUM", "TOTAL", "AVG", "MIN", "MAX", "MEDIAN", "GROUP_CONCAT", "STRING_AGG",
    "JSON_GROUP_ARRAY", "JSON_GROUP_OBJECT", "PERCENTILE", "PERCENTILE_CONT", "PERCENTILE_DISC",
}  # fmt: skip
_FIGURE = re.compile(r"[-+]?[$€£]? ?[0-9][0-9,]*(\.[0-9]+)? ?[%A-Za-z€]{0,3}")
_ISO_TIME = re.compile(
    r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d[\d:.]* ?(Z|[-+]\d\d:\d\d)?)?|\d\d:\d\d[\d:.]*"
)
_SAMPLE = 200


def doubts_about(statement: Statement, scope: Scope) -> Iterator[str]:
    """Raises `UnknownHandle` or `WrongKind` for a JSON path that no row has."""
    for at, token in enumerate(statement.tokens):
        if token.kind == "name" and not statement.is_call(at) and token.ref not in scope.documents:
            if operand := _operand(statement, at, scope):
                yield from _Operand(statement, *operand).doubts()
        elif token.word == "->" and statement[at + 2].word in _EQUALITIES + _ORDERINGS:
            yield "-> gives JSON, with its quotes. To compare the value, write ->>."
    for select in statement.selects:
        yield from _ungrouped(statement, select, scope)
        yield from _buckets(statement, select)


def _operand(statement: Statement, at: int, scope: Scope) -> tuple[range, Column] | None:
    """The column at this token, followed as far as a JSON path goes on."""
    use = scope.use(statement[at])
    column, start, stop = use.column, at, at + 1
    if column and use.keys:
        column = column.at(json_path(use.keys))
    is_extract = statement.words[max(at - 2, 0) : at] == ["JSON_EXTRACT", "("]
    if column and is_extract and statement[at + 2].kind == "text" and statement[at + 3].word == ")":
        column, start, stop = column.at(_value(statement[at + 2])), at - 2, at + 4
    while column and statement[stop].word in ("->", "->>"):
        if statement[stop + 1].kind != "text":
            return None
        path = _value(statement[stop + 1])
        column = column.at(path if path.startswith("$") else json_path([path]))
        stop += 2
    return (range(start, stop), column) if column else None


def _value(text: Token) -> str:
    return text.text[1:-1].replace("''", "'")


class _Operand:
    """A column where the query uses it, with what stands to either side."""

    def __init__(self, statement: Statement, span: range, column: Column) -> None:
        self._statement, self._span, self._column = statement, span, column
        self._name = clip(statement.source(span), 60)
        self._before, self._after = statement[span.start - 1].word, statement[span.stop].word
        self._call = statement[span.start - 2].word if self._before == "(" else ""
        self._has_affinity = "->>" not in column.name

    def doubts(self) -> Iterator[str]:
        column, name = self._column, self._name
        operator, other = self._comparison()
        is_ordered = operator in _ORDERINGS or self._call in ("MIN", "MAX") or self._is_sort_key()
        is_reckoned = self._before in _ARITHMETIC or self._after in _ARITHMETIC
        if column.kinds == {"number"} and column.declared_type == BIG_INTEGER:
            if is_ordered or is_reckoned or self._call in ("SUM", "TOTAL", "AVG"):
                yield f"{name} has integers past 64 bits: they order as text, and add as floats."
        elif {"number", "string"} <= column.kinds and (is_ordered or is_reckoned or other):
            yield (
                f"{name} mixes numbers with text such as {preview(column.example('string'), 30)}."
                f" Text is above any number, and equals none: filter by typeof({name})."
            )
        elif column.kinds == {"string"}:
            yield from self._about_text(operator, other, is_ordered, is_reckoned)
        elif other and other.kind == "text" and column.kinds:
            yield from self._about_comparing_with_text(_value(other))
        yield from self._about_dates()

    def _comparison(self) -> tuple[str, Token | None]:
        """The operator beside it, and the literal on its other side, if there is one."""
        statement, stop = self._statement, self._span.stop
        stop += self._after == "NOT"
        operator = statement[stop].word
        if operator in _EQUALITIES + _ORDERINGS:
            other = statement[stop + 1 + (statement[stop + 1].word in ("(", "-", "NOT"))]
        elif self._before in _EQUALITIES + _ORDERINGS:
            operator, other = self._before, statement[self._span.start - 2]
        else:
            return "", None
        is_literal = other.kind in ("text", "number") or other.word in ("TRUE", "FALSE")
        return operator, other if is_literal else None

    def _is_sort_key(self) -> bool:
        statement, at = self._statement, self._span.start
        clauses = (w for w in reversed(statement.words[:at]) if w in ("ORDER", "GROUP", "SELECT"))
        return self._before in ("BY", ",") and next(clauses, "") == "ORDER"

    def _texts(self) -> list[str]:
        return list(islice(filter(None, self._column.values), _SAMPLE))

    def _about_text(
        self, operator: str, other: Token | None, is_ordered: bool, is_reckoned: bool
    ) -> Iterator[str]:
        name, texts, values = self._name, self._texts(), self._column.values
        figures = [text for text in texts if _FIGURE.fullmatch(text)]
        is_uneven = 2 * len(figures) > len(texts) and len(set(map(len, figures))) > 1
        meets_number = other is not None and other.kind != "text"
        if is_ordered and (is_uneven or meets_number) and texts:
            yield (
                f"{name} is text, such as {preview(texts[0], 30)}, so '9' is above '10'. To order"
                f" by size, write CAST(replace({name}, ',', '') AS REAL)."
            )
        elif is_reckoned:
            if odd := next((text for text in values if text and not NUMERAL.fullmatch(text)), ""):
                yield f"Arithmetic reads only the leading digits of the text {preview(odd, 30)}."
        elif other and operator in _EQUALITIES:
            wanted = other.text if meets_number else _value(other)
            if meets_number and not (self._has_affinity and wanted in values) and texts:
                yield f"{name} is text, such as {preview(texts[0], 30)}: compare it with 'text'."
            elif wanted not in values:
                yield from self._about_no_match(wanted)

    def _about_no_match(self, wanted: str) -> Iterator[str]:
        values, bare = self._column.values, wanted.strip().casefold()
        if not wanted and None in values:
            yield f"An empty {self._name} is NULL: write IS NULL."
        elif near := next((t for t in set(values) if t and t.strip().casefold() == bare), None):
            yield f"Nothing is equal, but {preview(near, 40)} differs only in case or spaces."

    def _about_comparing_with_text(self, text: str) -> Iterator[str]:
        name, kinds = self._name, self._column.kinds
        if kinds == {"boolean"}:
            yield f"{name} is true or false, not text: write {name} = true."
        elif kinds == {"number"} and not (self._has_affinity and NUMERAL.fullmatch(text)):
            yield f"{name} is a number, and is compared with the text {preview(text, 30)}."
        elif kinds == {"array"} and not text.startswith("["):
            yield f"{name} is an array: write 'x' IN (SELECT value FROM json_each({name}))."

    def _about_dates(self) -> Iterator[str]:
        statement, start = self._statement, self._span.start
        is_second = statement[start - 4].word == "STRFTIME" and self._before == ","
        if not (is_second or self._call in _DATE_FUNCTIONS[:-1]):
            return
        first = next(filter(None, self._column.values), None)
        if isinstance(first, str) and self._after in (",", ")") and not _ISO_TIME.fullmatch(first):
            yield f"Date functions give NULL for {preview(first, 40)}, which is not ISO 8601."
        elif type(first) in (int, float) and isinstance(first, int | float) and first > 1e8:
            is_scaled = first < 1e11 or self._after == "/"
            if not (is_scaled and {"'UNIXEPOCH'", "'AUTO'"} & set(statement.words)):
                seconds = self._name + ("" if first < 1e11 else "/1000")
                yield f"{self._name} counts from 1970: write datetime({seconds}, 'unixepoch')."


def _ungrouped(statement: Statement, select: Select, scope: Scope) -> Iterator[str]:
    """Beside an aggregate, a column that is not grouped by comes from any one row."""
    span = range(select.items[0].span.start, select.items[-1].span.stop)
    if "SELECT" in statement.words[span.start : span.stop]:
        return
    calls = [
        at for at in statement.calls(*_AGGREGATES) if at in span and _aggregates(statement, at)
    ]
    extremes = [at for at in calls if statement[at].word in ("MIN", "MAX")]
    if not calls or len(extremes) == 1:
        return
    keys = [statement[at] for at in select.grouping or ()]
    named = {folded(key.parts[-1]) if key.parts else key.text for key in keys}
    grouped = [scope.use(key).column for key in keys if key.kind == "name"]
    for number, item in enumerate(select.items, 1):
        token = statement[item.span.start]
        if len(item.span) != 1 or token.kind != "name" or token.word in ("NULL", "TRUE", "FALSE"):
            continue
        if named.isdisjoint([folded(token.parts[-1]), folded(item.alias or ""), str(number)]):
            column = scope.use(token).column
            if not keys or (column and not _follows_from(column, grouped, scope)):
                yield f"{clip(token.text, 60)} is not in GROUP BY, so it is that of any one row."


def _aggregates(statement: Statement, call: int) -> bool:
    """Not as a window function does, nor as `max(a, b)`."""
    end = statement.closing(call + 1)
    if statement[end + 1].word == "FILTER":
        end = statement.closing(end + 2)
    has_two = statement[statement.first_argument(call).stop].word == ","
    return statement[end + 1].word != "OVER" and not (
        has_two and statement[call].word in ("MIN", "MAX")
    )


def _follows_from(column: Column, keys: list[Column | None], scope: Scope) -> bool:
    """Whether the keys fix its value. Where they are another table's, we cannot tell."""
    own = [key.values for key in keys if key and key in scope.table_of(column).columns]
    if not own or column.is_nested or any(key and key.is_nested for key in keys):
        return True
    return len(set(zip(*own, strict=True))) == len(set(zip(*own, column.values, strict=True)))


def _buckets(statement: Statement, select: Select) -> Iterator[str]:
    """`GROUP BY age / 10` counts on whole division."""
    if select.grouping is None:
        return
    for span in [select.grouping, *(item.span for item in select.items)]:
        words = statement.words[span.start : span.stop]
        if not any(statement[at].kind == "name" and statement.is_call(at) for at in span):
            for at in (span.start + n for n, word in enumerate(words) if word == "/"):
                if statement[at + 1].text.isdecimal() and not rounds_down(statement, at):
                    yield "/ keeps the fraction. For whole groups, write floor(a / b)."
