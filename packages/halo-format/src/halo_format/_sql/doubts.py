"""Queries that SQLite answers without complaint, and that are unlikely to ask what was meant.

This finds what a query does with each operand, and `mismatches` judges the operand's values: those
of its column, or, if it is computed, those that it took while the query ran.
"""

from collections.abc import Callable, Iterator
from functools import partial

from halo_format._sql import mismatches
from halo_format._sql.columns import Column
from halo_format._sql.mismatches import Literal, Operand
from halo_format._sql.rewrite import ARITHMETIC, EQUALITIES, ORDERINGS, Rewrite, Watch
from halo_format._sql.scope import Scope
from halo_format._sql.statement import Statement
from halo_format._sql.tree import SORT, Expression, Select
from halo_format._values.names import clip

Judge = Callable[[Operand], Iterator[str]]

_DATE_FUNCTIONS = ("DATE", "TIME", "DATETIME", "JULIANDAY", "UNIXEPOCH", "STRFTIME")
_AGGREGATES = {
    "COUNT", "SUM", "TOTAL", "AVG", "MIN", "MAX", "MEDIAN", "GROUP_CONCAT", "STRING_AGG",
    "JSON_GROUP_ARRAY", "JSON_GROUP_OBJECT", "PERCENTILE", "PERCENTILE_CONT", "PERCENTILE_DISC",
}  # fmt: skip
_GIVES_JSON = "-> gives JSON, with its quotes. To compare the value, write ->>."
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}


class Doubts:
    """Make it before the query runs, since it adds to the rewrite, and ask for `hints` after.

    Raises:
        UnknownHandle, WrongKind: The query has a JSON path that no row has.
    """

    def __init__(self, statement: Statement, scope: Scope, rewrite: Rewrite) -> None:
        self._statement, self._scope, self._rewrite = statement, scope, rewrite
        self._hints: list[str] = []
        self._judged: list[tuple[str, Column | Watch, Judge]] = []
        self._watches: dict[Expression, Watch] = {}
        self._ungrouped: list[tuple[str, Watch]] = []
        for expression in rewrite.expressions:
            scope.origin(expression)
            self._examine(expression)
        for select in statement.selects:
            self._watch_ungrouped(select)
            self._examine_buckets(select)

    def hints(self) -> Iterator[str]:
        yield from self._hints
        for name, values, judge in self._judged:
            if isinstance(values, Watch):
                values = Column(name, list(values.seen), is_declared=False)
            yield from judge(Operand(name, values))
        for name, counts in self._ungrouped:
            if any(count > 1 for count in counts.seen):
                yield f"{name} is not in GROUP BY, so it is that of any one row."

    def _examine(self, expression: Expression) -> None:
        word, operands = expression.word, expression.operands
        if word in EQUALITIES or word in ORDERINGS:
            self._examine_comparison(expression)
        elif word in (SORT, "MIN", "MAX"):
            for operand in operands:
                self._judge_order(operand)
        elif word in (*ARITHMETIC, "SUM", "TOTAL", "AVG"):
            for operand in operands:
                self._judge_stored(operand, mismatches.when_added)
        elif word in _DATE_FUNCTIONS:
            self._examine_times(operands[word == "STRFTIME" :])
        elif word == "LENGTH" and operands:
            self._judge_stored(operands[0], mismatches.when_measured)
        elif word == "->>" and isinstance(self._scope.origin(expression), Expression):
            self._judge(expression, mismatches.when_never_found)
        elif word == "PERCENTILE" and operands and self._name(operands[-1]).startswith(("0.", ".")):
            self._hints.append("percentile takes 0 to 100. For 0 to 1, write percentile_cont.")

    def _examine_comparison(self, comparison: Expression) -> None:
        word, (operand, *others) = comparison.word, comparison.operands
        if self._literal(operand) and len(others) == 1 and not others[0].query:
            word, operand, others = _MIRRORED.get(word, word), others[0], [operand]
        literals = [literal for each in others if (literal := self._literal(each))]
        if word != "IS" and any(each.word == "NULL" for each in others):
            self._hints.append("A comparison with NULL is never true: write IS NULL.")
        if word in ("IN", "NOT IN") and others and others[0].query:
            self._examine_members(word, others[0].query.selects[0])
        if word in ORDERINGS:
            self._judge_order(operand, against_number=any(not each.is_text for each in literals))
        elif literals and operand.word == "->":
            self._hints.append(_GIVES_JSON)
        for literal in literals:
            if word in EQUALITIES:
                self._judge(operand, partial(mismatches.when_equated, literal=literal))
            if literal.is_text:
                judge = partial(mismatches.when_compared_with_text, text=literal.text)
                self._judge(operand, judge, even_numbers=True)
                if word not in ("<", ">=") and (word in EQUALITIES or literal is literals[-1]):
                    self._judge(
                        operand, partial(mismatches.when_day_is_included, text=literal.text)
                    )

    def _examine_members(self, operator: str, select: Select) -> None:
        for member in (item.expression for item in select.items):
            use, origin = self._scope.uses.get(member), self._scope.origin(member)
            name = self._name(member)
            if use and use.is_outer and select.sources:
                self._hints.append(f"The subquery's table has no {name}: it is the outer row's.")
            elif operator == "NOT IN" and not select.conditions and _has_nulls(origin):
                self._hints.append(
                    f"NOT IN is never true of a list with NULL: add WHERE {name} IS NOT NULL."
                )

    def _examine_times(self, operands: list[Expression]) -> None:
        """`operands` are a time and its modifiers."""
        texts = [(self._statement.text(each) or "").lower() for each in operands]
        if texts and "%" in texts[0]:
            self._hints.append("The format comes first: strftime('%Y', x).")
        elif texts and not texts[0]:
            is_from_epoch = "unixepoch" in texts or "auto" in texts
            judge = partial(mismatches.when_read_as_time, is_from_epoch=is_from_epoch)
            self._judge(operands[0], judge, even_numbers=True)

    def _examine_buckets(self, select: Select) -> None:
        """`GROUP BY age / 10` counts on whole division."""
        for key in map(self._scope.origin, select.grouping):
            if isinstance(key, Expression) and key.word == "/" and key.operands[1].kind == "number":
                self._hints.append("/ keeps the fraction. For whole groups, write floor(a / b).")

    def _watch_ungrouped(self, select: Select) -> None:
        """Beside an aggregate, a column that is not grouped by comes from any one row."""
        items = [item.expression for item in select.items]
        aggregates = [each for item in items for each in item.walk() if _is_aggregate(each)]
        # Beside one `min` or `max`, it comes from that row.
        if not aggregates or sum(each.word in ("MIN", "MAX") for each in aggregates) == 1:
            return
        keys = {self._identity(key) for key in select.grouping}
        for item in items:
            for bare in self._outside_aggregates(item):
                if self._identity(bare) not in keys:
                    counts = self._rewrite.watch_count(bare, beside=aggregates[0])
                    self._ungrouped.append((self._name(bare), counts))

    def _outside_aggregates(self, expression: Expression) -> Iterator[Expression]:
        """The largest parts of it that are computed from one row's own columns."""
        parts = list(expression.walk())
        uses = [
            use for each in parts if each.kind == "name" and (use := self._scope.uses.get(each))
        ]
        if _is_aggregate(expression) or not uses:
            return
        is_of_many = any(_is_aggregate(each) or each.is_window or each.query for each in parts)
        if is_of_many or expression.word == "," or any(use.is_outer for use in uses):
            for operand in expression.operands:
                yield from self._outside_aggregates(operand)
        else:
            yield expression

    def _identity(self, expression: Expression) -> object:
        origin = self._scope.origin(expression)
        return origin if isinstance(origin, Column) else self._statement.source(origin)

    def _judge_order(self, operand: Expression, against_number: bool = False) -> None:
        self._judge(operand, partial(mismatches.when_ordered, against_number=against_number))
        if operand.word == "->":
            self._hints.append(_GIVES_JSON)
        if "TYPEOF" not in self._statement.words:
            self._judge(operand, mismatches.when_mixed)

    def _judge_stored(self, operand: Expression, judge: Judge) -> None:
        if isinstance(origin := self._scope.origin(operand), Column):
            self._judged.append((self._name(operand), origin, judge))

    def _judge(self, operand: Expression, judge: Judge, even_numbers: bool = False) -> None:
        """Watching takes time, so what is sure to be a number is watched only `even_numbers`."""
        for origin in self._scope.origins(operand):
            if isinstance(origin, Column):
                self._judged.append((self._name(operand), origin, judge))
            elif _can_be_watched(origin) and (even_numbers or not self._rewrite.is_number(origin)):
                if origin not in self._watches:
                    self._watches[origin] = self._rewrite.watch(origin)
                self._judged.append((self._name(operand), self._watches[origin], judge))

    def _literal(self, expression: Expression) -> Literal | None:
        if (text := self._statement.text(expression)) is not None:
            return Literal(text, is_text=True)
        is_signed = expression.word == "-" and len(expression.operands) == 1
        unsigned = expression.operands[0] if is_signed else expression
        if unsigned.kind == "number" or unsigned.word in ("TRUE", "FALSE"):
            return Literal(self._statement.source(expression), is_text=False)
        return None

    def _name(self, expression: Expression) -> str:
        """As the query wrote it, but for the `1` of `ORDER BY 1`."""
        use = self._scope.uses.get(expression)
        if expression.kind == "number" and use and isinstance(use.origin, Column | Expression):
            return use.origin.name if isinstance(use.origin, Column) else self._name(use.origin)
        return clip(self._statement.source(expression), 60)


def _is_aggregate(expression: Expression) -> bool:
    """Not as a window function is, nor as `max(a, b)`."""
    is_scalar = expression.word in ("MIN", "MAX") and len(expression.operands) > 1
    return expression.word in _AGGREGATES and not (expression.is_window or is_scalar)


def _can_be_watched(expression: Expression) -> bool:
    """Inside a call, a CAST, a collation or a subquery would lose its say in a comparison."""
    is_computed = expression.kind in ("name", "call", "operator")
    return is_computed and expression.word not in ("CAST", "COLLATE", ",")


def _has_nulls(origin: Column | Expression) -> bool:
    return isinstance(origin, Column) and None in origin.values
