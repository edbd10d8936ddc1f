"""A log's errors, and its commonest kinds of line. Any text of many lines has the latter."""

import re
from collections import defaultdict

from halo_format._outlines.part import Document, Part

_TIME = re.compile(r"\d\d:\d\d:\d\d")
# Words in lower case count only as labels: `error: no such file`, but not `test_error.py`.
_ERROR = re.compile(
    r"\b(?:ERROR|FATAL|CRITICAL|FAIL(?:ED|URE)?|SEVERE|PANIC)\b|\bERR!|^Traceback |^E\d{4} "
    r"|(?:Error|Exception):|\b(?:error|fatal|panic)[:\]\[]|level=\"?(?:error|fatal)"
)
_ERROR_WORDS = ("RR", "rror", "FA", "atal", "CRIT", "SEV", "PANIC", "anic", "Trace", "Exce")
_MAY_BE_ERROR = re.compile("|".join(_ERROR_WORDS) + r"|^E\d")
_WORD = re.compile(r"(?<![^\s\[(<:|,])[^\W\d_]{2,30}(?![^\s\])>:|,])")
_DATE_WORDS = {
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Mon",
    "Tue", "Wed", "Thu", "Fri", "Sat", "Sun",
}  # fmt: skip
_WORDS_A_KIND = 3
_MAX_KINDS = 30


def is_timestamped(document: Document) -> bool:
    middle = len(document.lines) // 2
    sample = document.lines[:50] + document.lines[middle : middle + 50]
    return 2 * sum(bool(_TIME.search(line, 0, 60)) for line in sample) > len(sample)


def parts(document: Document) -> list[Part]:
    errors: list[Part] = []
    told: set[tuple[str, ...]] = set()
    kinds: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number, line in document.numbered():
        words = _words(line)
        kinds[words[:_WORDS_A_KIND]].append(number)
        if _MAY_BE_ERROR.search(line) and _ERROR.search(line):
            # The first error of each wording ranks above its repeats.
            errors.append(Part("error", line.strip(), number, number, 1 + (words in told)))
            told.add(words)
    kinds.pop((), None)
    commonest = sorted(kinds, key=lambda words: -len(kinds[words]))[:_MAX_KINDS]
    repeated = [words for words in commonest if len(kinds[words]) > 2]
    if not repeated:
        repeated, kinds = _by_first_word(kinds)
    return errors + [_kind(document, words, kinds[words]) for words in repeated]


def _words(line: str) -> tuple[str, ...]:
    """What stays the same from one line of a kind to the next: no figures, paths or ids."""
    return tuple(word for word in _WORD.findall(line, 0, 160) if word not in _DATE_WORDS)


def _by_first_word(
    kinds: dict[tuple[str, ...], list[int]],
) -> tuple[list[tuple[str, ...]], dict[tuple[str, ...], list[int]]]:
    merged: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for words, numbers in kinds.items():
        merged[words[:1]] += numbers
    commonest = sorted(merged, key=lambda words: -len(merged[words]))[:_MAX_KINDS]
    return [words for words in commonest if len(merged[words]) > 2], merged


def _kind(document: Document, words: tuple[str, ...], numbers: list[int]) -> Part:
    """The count is of all the lines that the part's `grep` finds, so that the two agree."""
    pattern = ".*".join(words)
    first = min(numbers)
    search = re.compile(pattern).search
    document.spend(0)
    count = sum(1 for line in document.lines if words[-1] in line and search(line[:800]))
    example = document.lines[first - 1].strip()[:400]
    return Part(
        "lines", example, first, max(numbers), 1, {"count": count}, ("grep", f"'{pattern}'")
    )
