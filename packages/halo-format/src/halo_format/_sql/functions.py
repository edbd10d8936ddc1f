"""The functions that SQL may call.

SQLite cannot interrupt one call of a function. So a function is allowed only if its time is in
proportion to its input, and those whose time is not are replaced.
"""

import contextlib
import fnmatch
import math
import re
from collections.abc import Callable
from typing import Any

from halo_format._errors import InvalidRef, LimitExceeded, WrongKind
from halo_format._query.budget import Budget
from halo_format._query.search import Pattern
from halo_format._sql.columns import LARGEST_INTEGER, without_commas
from halo_format._sql.rewrite import AS_NUMBER, LEADING_DIGITS, WATCH, Watch
from halo_format._values.names import preview

BUILT_IN = {
    "avg", "count", "group_concat", "max", "median", "min", "percentile", "percentile_cont",
    "percentile_disc", "string_agg", "sum", "total", "cume_dist", "dense_rank", "first_value",
    "lag", "last_value", "lead", "nth_value", "ntile", "percent_rank", "rank", "row_number", "abs",
    "acos", "asin", "atan", "atan2", "ceil", "ceiling", "cos", "degrees", "exp", "floor", "ln",
    "log", "log10", "log2", "mod", "pi", "pow", "power", "radians", "round", "sign", "sin", "sqrt",
    "tan", "trunc", "char", "coalesce", "concat", "concat_ws", "format", "hex", "if", "ifnull",
    "iif", "length", "nullif", "octet_length", "printf", "quote", "substr", "substring", "typeof",
    "unicode", "current_date", "current_time", "current_timestamp", "date", "datetime", "julianday",
    "strftime", "time", "timediff", "unixepoch", "->", "->>", "json", "json_array",
    "json_array_length", "json_extract", "json_group_array", "json_group_object", "json_object",
    "json_quote", "json_type", "json_valid",
}  # fmt: skip
_NUMBER = re.compile(r"\s*[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\s*")
_MAX_TRIMMED = 100


class Functions:
    """Ours, for one query. As in SQLite, a null argument gives null."""

    def __init__(
        self, budget: Budget, notes: dict[str, None], watches: list[Watch], longest: int
    ) -> None:
        self._budget, self._notes, self._watches, self._longest = budget, notes, watches, longest
        self._patterns: dict[str, Pattern] = {}
        self._has_doubted_digits = False

    def all(self) -> list[tuple[str, tuple[int, ...], Callable[..., Any]]]:
        """Each with the numbers of arguments that it takes."""
        of_text: list[tuple[str, tuple[int, ...], Callable[..., Any]]] = [
            ("regexp", (2,), self._regexp),
            ("regexp_extract", (2, 3), self._extract),
            ("like", (2, 3), self._like),
            ("glob", (2,), self._glob),
            ("instr", (2,), lambda text, part: text.find(part) + 1),
            ("replace", (3,), self._replace),
            ("trim", (1, 2), _trimming(str.strip)),
            ("ltrim", (1, 2), _trimming(str.lstrip)),
            ("rtrim", (1, 2), _trimming(str.rstrip)),
            # SQLite's own know only ASCII.
            ("lower", (1,), str.lower),
            ("upper", (1,), str.upper),
        ]
        checks: list[tuple[str, tuple[int, ...], Callable[..., Any]]] = [
            (AS_NUMBER, (1,), _as_number),
            (LEADING_DIGITS, (1,), self._leading_digits),
            (WATCH, (2,), lambda number, value: self._watches[number].see(value)),
        ]
        return [*checks, *((name, counts, self._on_text(f)) for name, counts, f in of_text)]

    def _on_text(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            self._budget.tick()
            if None in arguments:
                return None
            return function(*[each if type(each) is str else _as_text(each) for each in arguments])

        return call

    def _pattern(self, pattern: str) -> Pattern:
        if pattern not in self._patterns:
            self._patterns[pattern] = Pattern(pattern, self._budget)
        return self._patterns[pattern]

    def _regexp(self, pattern: str, text: str) -> bool:
        return self._pattern(pattern).search(text) is not None

    def _extract(self, text: str, pattern: str, group: str | None = None) -> str | None:
        """The first group, or the whole match if the regex has none."""
        compiled = self._pattern(pattern)
        if (match := compiled.search(text)) is None:
            return None
        if group is None:
            return match.group(min(compiled.groups, 1))
        try:
            return match.group(int(group) if group.isdecimal() else group)
        except (IndexError, OverflowError):
            raise InvalidRef(f"The regex has no group {preview(group, 30)}.") from None

    def _like(self, pattern: str, text: str, escape: str = "") -> bool:
        if len(escape) > 1:
            raise InvalidRef("ESCAPE takes one character.")
        if "_" not in pattern and not escape:
            return _has_in_order(text.lower(), pattern.lower().split("%"))
        if pattern + escape not in self._patterns:
            pieces = re.findall(f"(?s){re.escape(escape)}.|." if escape else "(?s).", pattern)
            wildcards = "".join({"%": "*", "_": "?"}.get(p) or _plainly(p[-1]) for p in pieces)
            self._patterns[pattern + escape] = self._pattern(f"(?i)^{fnmatch.translate(wildcards)}")
        return self._patterns[pattern + escape].search(text) is not None

    def _glob(self, pattern: str, text: str) -> bool:
        return self._regexp(_translated(pattern), text)

    def _replace(self, text: str, old: str, new: str) -> str:
        if old and len(text) + text.count(old) * (len(new) - len(old)) > self._longest:
            raise too_long(self._longest)
        return text.replace(old, new) if old else text

    def _leading_digits(self, value: Any) -> Any:
        if type(value) is str and not self._has_doubted_digits and not _NUMBER.fullmatch(value):
            self._has_doubted_digits = True
            doubt = (
                f"As a number, the text {preview(value, 30)} is its leading digits, or else 0."
                " Clean it with replace(), or for dates use julianday()."
            )
            self._notes[doubt] = None
        return value


def too_long(longest: int) -> LimitExceeded:
    return LimitExceeded(f"the query builds a value of more than {longest:,} bytes: ask for less")


def _as_number(value: Any) -> Any:
    if type(value) is not str:
        return value
    if not value.strip():
        return None
    if _NUMBER.fullmatch(value):
        with contextlib.suppress(ValueError):
            if abs(whole := int(value)) <= LARGEST_INTEGER:
                return whole
        if math.isfinite(number := float(value)):
            return number
    raise WrongKind(
        f"{preview(value, 40)} is text, not a number. Clean it first, as in"
        f" sum({without_commas('amount', value[:100])}), or leave such rows out with WHERE."
    )


def _as_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _trimming(strip: Callable[[str, str], str]) -> Callable[..., str]:
    def trim(text: str, characters: str = " ") -> str:
        if len(characters) > _MAX_TRIMMED:
            raise LimitExceeded(f"trim takes up to {_MAX_TRIMMED} characters to remove")
        return strip(text, characters)

    return trim


def _has_in_order(text: str, parts: list[str]) -> bool:
    """Whether the text is these parts, with anything between them."""
    if len(parts) == 1:
        return text == parts[0]
    at = len(parts[0])
    for part in parts[1:-1]:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part)
    return text.startswith(parts[0]) and text.endswith(parts[-1], at)


def _plainly(character: str) -> str:
    return f"[{character}]" if character in "*?[" else character


def _translated(glob: str) -> str:
    return "^" + fnmatch.translate(glob.replace("[^", "[!"))
