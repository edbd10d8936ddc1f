"""Bounds on what SQLite does between two checks of the budget, when it cannot be stopped."""

import functools

from halo_format._errors import LimitExceeded
from halo_format._sql.scope import Origin, Scope
from halo_format._sql.statement import Statement
from halo_format._sql.tree import Expression

_MAX_WRITTEN_OUT = 100_000
_VALUE_BYTES = 4_000_000
_ROW_BYTES = 100_000_000


def check_size(statement: Statement, scope: Scope) -> None:
    """SQLite writes out a subquery's column wherever it is named, so `x + x` can double 40 times.

    Raises:
        LimitExceeded: The query would become too large.
    """

    @functools.cache
    def size(origin: Origin) -> int:
        if isinstance(origin, tuple):
            return sum(map(size, origin))
        if not isinstance(origin, Expression):
            return 0
        inside = origin.operands + origin.clauses
        if origin.query:
            inside = [each for select in origin.query.selects for each in select.expressions()]
        use = scope.uses.get(origin)
        return 1 + sum(map(size, inside)) + (size(use.origin) if use else 0)

    if any(size(each) > _MAX_WRITTEN_OUT for each in statement.expressions):
        raise LimitExceeded("the query is too large once its aliases are written out")


def longest_value(statement: Statement) -> int:
    """How much longer than the longest that it reads a query may make one value.

    Every call and `||` may hold a value of its own at once.
    """
    builders = sum(each.kind == "call" or each.word == "||" for each in statement.expressions)
    return min(_VALUE_BYTES, _ROW_BYTES // max(builders, 1))
