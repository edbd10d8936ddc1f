"""SQL over maps: tokens → statement → tables → cargo → pool → worker → rows, or an explanation."""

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
    # Imported here, so that a program that asks nothing in SQL starts sooner.
    from halo_format._sql.run import fill

    sql, start, stop = ref.strip(), 0, None
    if len(ref) <= MAX_REF_LENGTH and (span := _RANGE.search(sql)):
        sql, start = sql[: span.start()].rstrip(), int(span[1] or 0)
        stop = int(span[2]) if span[2] else None
    if len(sql) > MAX_OWN_LENGTH:
        raise LimitExceeded(f"a ref may be {MAX_OWN_LENGTH:,} characters long")
    rows = Rows(sql, start, stop, is_for_reply)
    fill(rows, maps, budget)
    return rows
