"""SQL over maps: tokens → statement → catalog → scope → rewrite → engine → rows and doubts."""

import re

from halo_format._errors import HaloError, LimitExceeded
from halo_format._query.budget import Budget
from halo_format._query.paths import Maps
from halo_format._query.syntax import MAX_OWN_LENGTH, MAX_REF_LENGTH, parse
from halo_format._sql.rows import Rows

__all__ = ["Rows", "is_sql", "run_sql"]

_OPENING = re.compile(r"\s*(?:--[^\n]*\n\s*|/\*[^*]*\*/\s*)*(?:SELECT|WITH)\b", re.IGNORECASE)
_RANGE = re.compile(r"\|\s*\[([0-9]{0,12}):([0-9]{0,12})\]\s*$")


def is_sql(ref: str) -> bool:
    """A map may be named `select`, so what reads as JMESPath is JMESPath."""
    if not _OPENING.match(ref):
        return False
    try:
        parse(ref)
    except (HaloError, RecursionError):
        return True
    return False


def run_sql(ref: str, maps: Maps, budget: Budget, *, is_for_reply: bool = False) -> Rows:
    """The rows of a query, or of `QUERY | [start:stop]`. A reply keeps no more than it can show.

    Raises:
        HaloError: Its message is the hint.
    """
    # Imported here, so that a program that asks nothing in SQL never loads SQLite.
    from halo_format._sql.catalog import Catalog
    from halo_format._sql.doubts import Doubts
    from halo_format._sql.engine import Engine
    from halo_format._sql.rewrite import Rewrite
    from halo_format._sql.scope import Scope
    from halo_format._sql.size import check_size, longest_value
    from halo_format._sql.statement import Statement

    sql, start, stop = ref.strip(), 0, None
    if len(ref) <= MAX_REF_LENGTH and (span := _RANGE.search(sql)):
        sql, start = sql[: span.start()].rstrip(), int(span[1] or 0)
        stop = int(span[2]) if span[2] else None
    if len(sql) > MAX_OWN_LENGTH:
        raise LimitExceeded(f"a ref may be {MAX_OWN_LENGTH:,} characters long")
    statement = Statement(sql)
    notes: dict[str, None] = {}
    catalog = Catalog(statement, maps, budget, notes)
    scope = Scope(statement, catalog)
    check_size(statement, scope)
    rewrite = Rewrite(statement, catalog, scope)
    doubts = Doubts(statement, scope, rewrite)
    rows = Rows(sql, start, stop, is_for_reply)
    with Engine(catalog, budget, notes, longest_value(statement)) as engine:
        engine.run(rewrite.sql(), rewrite.watches, rows)
    rows.notes = tuple(dict.fromkeys([*doubts.hints(), *notes]))
    return rows
