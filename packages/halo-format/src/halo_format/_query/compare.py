"""Comparing values as their column's type has them, and refusing comparisons that cannot match."""

import functools
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from halo_format._errors import WrongKind
from halo_format._query.budget import Budget
from halo_format._text.columns import Column, column_of_values
from halo_format._text.columns.times import LIKE_A_DATE
from halo_format._values.names import preview
from halo_format._values.stored import kind, load

ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
NUMBERS = (int, float)

_WHOLE = re.compile("-?[0-9]+")
_STARTS_AS_ISO = re.compile("[0-9]{4}(-[0-9]{2}|$)")
_DIGIT = re.compile("[0-9]")
_DAY_LENGTH = len("2024-01-25")
_ADVICE = {
    "array": "To look inside an array, write [?contains(tags, 'x')] or [?items[?n > 1]].",
    "object": "Compare one of the object's fields.",
    "boolean": "Write a==true, !(a==b), or a<b && b<c.",
    "number": "'7' is text, and 7 a number.",
}


def sort_keys(texts: list[str]) -> list[Any]:
    """What orders these strings: their sizes or their times, if all of them have one.

    Raises:
        WrongKind: They have no one reading.
    """
    if all(map(_WHOLE.fullmatch, texts)):
        return list(map(Decimal, texts))
    column = column_of_values(texts)
    if column.doubt:
        raise WrongKind(
            f"These strings have no one order: {preview(column.doubt.cell, 40)}"
            f" {column.doubt.reason}. Use SQL: ORDER BY {column.doubt.remedy.replace('{}', 'x')}."
        )
    if None in column.values:
        raise WrongKind("An empty string has no place among figures or dates: filter it out.")
    return _keys(column)


def _keys(column: Column) -> list[Any]:
    if column.kind == "instant":
        # A `Z` would put a whole second after its fractions.
        return [each[:-1] for each in column.values]
    if column.kind == "decimal" and column.is_long:
        return list(map(Decimal, column.values))
    return column.values


@functools.lru_cache(4096)
def _pair_of_keys(left: str, right: str) -> list[Any]:
    if _STARTS_AS_ISO.match(left) and _STARTS_AS_ISO.match(right):
        # A day, month or year may be compared with a time, and a time with no offset is in UTC.
        return [_keys(column_of_values([each]))[0] for each in (left, right)]
    return sort_keys([left, right])


@functools.lru_cache(256)
def _as_iso(text: str) -> Any:
    """`data` gives dates in ISO 8601, and a ref may spell one as the text did."""
    column = column_of_values([text])
    if column.doubt and LIKE_A_DATE.fullmatch(text) and not _STARTS_AS_ISO.match(text):
        raise WrongKind(
            f"{preview(text, 40)} {column.doubt.reason}: write it as '2024-01-25', or use SQL."
        )
    return column.values[0]


class Comparison:
    """One comparison in a query, over all the values that it meets."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._has_met_like = False
        self._has_matched = False
        self._unlike: tuple[str, str] | None = None
        self._near_miss: str | None = None

    def is_equal(self, left: Any, right: Any) -> bool:
        if type(left) is not type(right) or type(left) not in (str, int):
            if kind(left) != kind(right):
                self._meet_unlike(left, right)
                return False
            left, right = load(left), load(right)
            if isinstance(left, (list, dict)) and left and right:
                self._budget.weigh(right)
        self._has_met_like = True
        if left == right or (type(left) is str and _is_same_time(left, right)):
            self._has_matched = True
            return True
        if type(left) is str and not self._has_matched and _folded(left) == _folded(right):
            self._near_miss = left
        return False

    def is_ordered(self, order: Callable[[Any, Any], bool], left: Any, right: Any) -> bool | None:
        left, right = load(left), load(right)
        if type(left) is type(right) is str:
            self._budget.tick()
            if _may_be_figure(left) and _may_be_figure(right):
                left, right = _pair_of_keys(left, right)
                _refuse_cut_day(order, left, right)
        elif type(left) not in NUMBERS or type(right) not in NUMBERS:
            if {kind(left), kind(right)} == {"number", "string"}:
                raise WrongKind(
                    "Cannot order a string and a number: write [?to_number(field) > 5]."
                )
            self._meet_unlike(left, right)
            return None
        self._has_met_like = True
        return order(left, right)

    def conclude(self) -> str | None:
        """Once the query has run: a hint, if there is one.

        Raises:
            WrongKind: It could never have matched.
        """
        if self._unlike and not self._has_met_like:
            raise _never_match(self._unlike)
        if self._near_miss is not None and not self._has_matched:
            near_miss = preview(self._near_miss, 40)
            return f"Nothing is equal, but {near_miss} differs only in case or spaces."
        return None

    def _meet_unlike(self, left: Any, right: Any) -> None:
        kinds = kind(left), kind(right)
        if "null" in kinds:
            return
        self._unlike = kinds
        is_scalar = "string" in kinds and ("number" in kinds or "boolean" in kinds)
        if is_scalar and str(left).lower() == str(right).lower():
            raise _never_match(kinds)


def refuse_unlike_choice(choices: list[Any], value: Any) -> None:
    """For a value that is not among the choices. Raises `WrongKind` if 7 is sought among '7'."""
    is_numeral = type(value) is str and len(value) < 100 and _WHOLE.fullmatch(value)
    if (is_numeral and int(value) in choices) or (type(value) is int and str(value) in choices):
        raise _never_match(("number", "string"))


def _is_same_time(left: str, right: str) -> bool:
    """Whether one is in ISO 8601, and the other is that time in any spelling."""
    if _STARTS_AS_ISO.match(left):
        if len(right) == _DAY_LENGTH and left.startswith((f"{right}T", f"{right} ")):
            raise WrongKind(f"{preview(left, 40)} is not '{right}': compare the day, as in t[:10].")
        return bool(left[4:]) and _may_be_figure(right) and left == _as_iso(right)
    is_day = len(right) >= _DAY_LENGTH and _STARTS_AS_ISO.match(right)
    return bool(is_day) and _may_be_figure(left) and right == _as_iso(left)


def _may_be_figure(text: str) -> bool:
    return len(text) < 100 and _DIGIT.search(text) is not None


def _refuse_cut_day(order: Callable[[Any, Any], bool], left: Any, right: Any) -> None:
    day, time, cuts = (right, left, (operator.le, operator.gt))
    if type(left) is str and len(left) == _DAY_LENGTH:
        day, time, cuts = (left, right, (operator.ge, operator.lt))
    is_day = type(day) is str and len(day) == _DAY_LENGTH and _STARTS_AS_ISO.match(day)
    if is_day and order in cuts and time.startswith(f"{day}T"):
        raise WrongKind(f"{preview(time, 40)} is after '{day}': compare the day, as in t[:10].")


def _never_match(kinds: tuple[str, str]) -> WrongKind:
    advice = next(text for name, text in _ADVICE.items() if name in kinds)
    return WrongKind(f"It compares {' with '.join(kinds)}, which never match. {advice}")


def _folded(text: str) -> str:
    return text.strip().casefold()
