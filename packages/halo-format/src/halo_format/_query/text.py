"""Parts and readings of text."""

import functools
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
