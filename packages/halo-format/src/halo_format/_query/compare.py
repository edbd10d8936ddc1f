"""Comparing values, and noticing comparisons that cannot mean what was intended."""

import operator
import re
from collections.abc import Callable
from typing import Any

from halo_format._errors import WrongKind
from halo_format._query.budget import Budget
from halo_format._values.names import preview
from halo_format._values.stored import kind, load

ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
NUMBERS = (int, float)
NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
ORDERED_AS_TEXT = "These are strings, ordered as text: use to_number to order by size."

_ADVICE = {
    "array": "To look inside an array, write [?contains(tags, 'x')] or [?items[?n > 1]].",
    "object": "Compare one of the object's fields.",
    "boolean": "Write a==true, !(a==b), or a<b && b<c.",
    "number": "'7' is text, and 7 a number.",
}


class Comparison:
    """One comparison in a query, over all the values that it meets."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._has_met_like = False
        self._has_matched = False
        self._unlike: tuple[str, str] | None = None
        self._near_miss: str | None = None
        self._warning: str | None = None

    def is_equal(self, left: Any, right: Any) -> bool:
        if type(left) is not type(right) or type(left) not in (str, int):
            if kind(left) != kind(right):
                self._meet_unlike(left, right)
                return False
            left, right = load(left), load(right)
            if isinstance(left, (list, dict)) and left and right:
                self._budget.weigh(right)
        self._has_met_like = True
        if left == right:
            self._has_matched = True
            return True
        if type(left) is str and not self._has_matched and _folded(left) == _folded(right):
            self._near_miss = left
        return False

    def is_ordered(self, order: Callable[[Any, Any], bool], left: Any, right: Any) -> bool | None:
        left, right = load(left), load(right)
        if type(left) is type(right) is str:
            are_numerals = not self._warning and all(map(NUMERAL.fullmatch, (right, left)))
            if are_numerals and order(left, right) != order(float(left), float(right)):
                self._warning = ORDERED_AS_TEXT
        elif type(left) not in NUMBERS or type(right) not in NUMBERS:
            if {kind(left), kind(right)} == {"number", "string"}:
                raise WrongKind(
                    "Cannot order a string and a number: write [?to_number(field) > 5]."
                )
            self._meet_unlike(left, right)
            return None
        self._has_met_like = True
        return order(left, right)

    def doubt(self) -> str | None:
        """What to tell the model, once the query has run."""
        if self._warning:
            return self._warning
        if self._near_miss is not None and not self._has_matched:
            near_miss = preview(self._near_miss, 40)
            return f"Nothing is equal, but {near_miss} differs only in case or spaces."
        if self._unlike and not self._has_met_like:
            advice = next(text for name, text in _ADVICE.items() if name in self._unlike)
            return f"It compares {' with '.join(self._unlike)}, which never match. {advice}"
        return None

    def _meet_unlike(self, left: Any, right: Any) -> None:
        kinds = kind(left), kind(right)
        if "null" in kinds:
            return
        self._unlike = kinds
        is_scalar = "string" in kinds and ("number" in kinds or "boolean" in kinds)
        if is_scalar and str(left).lower() == str(right).lower():
            self._warning = f"A {kinds[0]} never equals a {kinds[1]}: {_ADVICE['number']}"


def _folded(text: str) -> str:
    return text.strip().casefold()
