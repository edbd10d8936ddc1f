"""Parts and readings of text."""

import csv
import functools
import io
import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import regex

from halo_format._errors import InvalidRef, LimitExceeded, WrongKind
from halo_format._query.budget import Budget
from halo_format._query.names import step
from halo_format._values.plain import compact

REGEX_SECONDS = 1.0
_MAX_REPEATS = 100_000
_REPEAT = re.compile(r"([)}?+]?)\{([0-9]+)[,}]")
_EXCERPT = 400
_DOCUMENT_LINE = 32_000
_DELIMITERS = ",\t;|"

Search = Callable[..., "regex.Match[str] | None"]


def searcher(pattern: str, budget: Budget) -> Search:
    """A search that gives up, for a pattern that takes bounded memory to compile."""
    repeats = _REPEAT.findall(re.sub(r"\s+", "", pattern))
    nested = math.prod(max(int(count), 1) for after, count in repeats if after)
    if nested * max(sum(int(count) for after, count in repeats if not after), 1) > _MAX_REPEATS:
        raise LimitExceeded(f"the pattern's counted repeats come to more than {_MAX_REPEATS:,}")
    try:
        compiled = regex.compile(pattern)
    except (regex.error, ValueError, KeyError) as error:
        raise InvalidRef(f"Bad regex: {error}. Put \\ before any of ()[]{{}}.*+?^$|") from None
    # Keeping a timeout costs several times as much as a search for plain words.
    can_backtrack = not set(pattern.removeprefix("(?i)")).isdisjoint("(*+?{")

    def search(text: str, position: int = 0) -> "regex.Match[str] | None":
        budget.tick()
        if not can_backtrack and len(text) <= _DOCUMENT_LINE:
            return compiled.search(text, position)
        try:
            return compiled.search(text, position, timeout=REGEX_SECONDS + len(text) / 5e6)
        except (TimeoutError, MemoryError):
            raise LimitExceeded(
                f"the regex ran past its {REGEX_SECONDS:g} s: avoid nested repeats and a leading .*"
            ) from None

    return search


def split_lines(text: str) -> list[str]:
    """Only `\\n` and `\\r\\n` end a line, so that the numbers agree with an editor's."""
    lines = text.replace("\r\n", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]


def grep(value: Any, where: str, search: Search, budget: Budget) -> list[dict[str, Any]]:
    if isinstance(value, str):
        return list(_grep_text(value, search, budget))
    found: list[dict[str, Any]] = []
    path: list[str | int] = []

    @functools.lru_cache(maxsize=4096)
    def matches(text: str) -> bool:
        return search(text) is not None

    def note(**match: Any) -> None:
        ref = where + "".join(map(step, path))
        budget.build(len(ref) + 64)
        found.append({"ref": ref, **match})

    def visit(member: Any, key_matches: bool) -> None:
        if isinstance(member, (dict, list)):
            budget.tick()
            if key_matches:
                note(kind="object" if isinstance(member, dict) else "array")
            for key, each in member.items() if isinstance(member, dict) else enumerate(member):
                path.append(key)
                visit(each, isinstance(key, str) and matches(key))
                path.pop()
        elif isinstance(member, str) and (len(member) > _EXCERPT or "\n" in member):
            if key_matches:
                note(kind="string")
            for match in _grep_text(member, search, budget):
                note(**match)
        elif key_matches or matches(member if isinstance(member, str) else compact(member)):
            note(value=member)

    visit(value, False)
    return found


def _grep_text(text: str, search: Search, budget: Budget) -> Iterator[dict[str, Any]]:
    """One entry a line, so that counting them counts lines, unless a line is a whole document.

    Of a long line it is an excerpt around the match, with the offset that `chars` takes.
    """
    offset = 0
    lines = text.split("\n")
    for number, line in enumerate(lines if lines[-1] else lines[:-1], 1):
        content = line.removesuffix("\r")
        match = search(content)
        if match and len(content) <= 2 * _EXCERPT:
            yield {"line": number, "text": content}
            match = None
        while match:
            start = max(match.start() - _EXCERPT // 4, 0)
            stop = start + _EXCERPT
            budget.build(_EXCERPT)
            yield {"line": number, "offset": offset + start, "text": content[start:stop]}
            if stop >= len(content) or len(content) <= _DOCUMENT_LINE:
                break
            match = _next_match(search, content, match)
            # Later matches that this excerpt already shows get none of their own.
            while match and match.end() < stop:
                match = _next_match(search, content, match)
        offset += len(line) + 1


def _next_match(search: Search, text: str, last: "regex.Match[str]") -> "regex.Match[str] | None":
    return search(text, max(last.end(), last.start() + 1)) if last.end() < len(text) else None


def read_json(text: str) -> Any:
    """One JSON value, or an array of the values of JSON Lines."""
    text = text.removeprefix("\ufeff")
    try:
        return json.loads(text, parse_constant=str)
    except ValueError as error:
        fault = str(error)
    if fault.startswith("Extra data"):
        values = []
        for number, line in enumerate(text.split("\n"), 1):
            try:
                if line.strip():
                    values.append(json.loads(line, parse_constant=str))
            except ValueError:
                fault = f"line {number} is not one JSON value"
                break
        else:
            return values
    raise WrongKind(f"The text is neither JSON nor JSON Lines ({fault}): try grep or lines.")


def read_csv(
    text: str, delimiter: str | None = None, reserve: Callable[[int], None] = lambda size: None
) -> list[dict[str, str | None]]:
    """Rows as objects of strings. Every cell gets a key, whatever the header is like.

    `reserve` is told the size of the result before it is built.
    """
    text = text.removeprefix("\ufeff")
    if declared := re.match(r"sep=(.)\r?\n", text):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InvalidRef("csv takes one character as its delimiter, as in csv(m1, ';').")
    try:
        rows = [row for row in _rows(text, delimiter or _guess_delimiter(text)) if any(row)]
    except csv.Error as error:
        raise WrongKind(f"The text is not CSV ({error}): try grep or lines.") from None
    if not rows:
        return []
    reserve(8 * len(rows) * len(rows[0]))
    width = max(map(len, rows))
    names: dict[str, None] = {}
    for number, name in enumerate(rows[0] + [""] * (width - len(rows[0])), 1):
        name = name or f"column_{number}"
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    header = dict.fromkeys(list(names)[: len(rows[0])])
    return [header | dict(zip(names, row, strict=False)) for row in rows[1:]]


def table_width(text: str) -> int:
    """How many columns the start of the text has, if it is plainly a table; otherwise 0."""
    return _regular_width(text, _guess_delimiter(text))


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)


def _guess_delimiter(text: str) -> str:
    header = text[:4096].lstrip().partition("\n")[0]
    present = [each for each in _DELIMITERS if each in header] or [","]
    if len(present) == 1:
        return present[0]
    return max(present, key=lambda each: (_regular_width(text, each), header.count(each)))


def _regular_width(text: str, delimiter: str) -> int:
    try:
        widths = [len(row) for row in _rows(text[:8192], delimiter) if row]
    except csv.Error:
        return 0
    widths = widths[:-1] if len(text) > 8192 else widths
    return widths[0] if len(widths) > 2 and len(set(widths)) == 1 and widths[0] > 1 else 0
