"""A log's errors, and its commonest kinds of line. Any text of many lines has the latter."""

import re
from collections import Counter, defaultdict

from halo_format._outlines.part import LONGEST_LINE, Document, Part

Words = tuple[str, ...]

_TIME = re.compile(r"\d\d:\d\d:\d\d")
# Words in lower case count only as labels: `error: no such file`, but not `test_error.py`.
_LABEL = re.compile(
    r"(?<![\w./=-])(?:ERROR|FATAL|CRITICAL|FAIL(?:ED|URE)?|SEVERE|PANIC)(?![\w/=-]|\.\w)|\bERR!"
    r"|^E\d{4} |(?<![\w./-])(?:error|fatal|panic)(?::(?!:)|\]|\[| [A-Z]+\d+:)"
    r"|level\"?[=:] ?\"?(?:error|fatal)"
)
# An exception counts where it opens the message, and not where a line only names one.
_EXCEPTION = re.compile(
    r"(?:^E? *|[\d\]|]:? +|\dZ +|Caused by: |Uncaught |thread \"[^\"]*\" )"
    r"(?:(?:\w+\.)*\w*(?:Error|Exception)(?: \[\w+\])?: \S|Traceback \()"
)
_ALL_IS_WELL = re.compile(r"\b(?:INFO|DEBUG|TRACE|NOTICE|WARN(?:ING)?|PASS(?:ED)?|XFAIL)\b")
_TEST_RUN = re.compile(r"=+ test session starts =+")
_ERROR_WORDS = ("RR", "rror", "FA", "atal", "CRIT", "SEV", "PANIC", "anic", "Trace", "Exce")
_MAY_BE_ERROR = re.compile("|".join(_ERROR_WORDS) + r"|^E\d")
_WORD = re.compile(r"(?<![^\s\[(<:|,])[^\W\d_]{2,30}(?![^\s\])>:|,])")
_DATE_WORDS = {
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Mon",
    "Tue", "Wed", "Thu", "Fri", "Sat", "Sun",
}  # fmt: skip
_WORDS_A_KIND = 3
_MAX_KINDS = 12


def is_log(document: Document) -> bool:
    """Whether it is one whatever it quotes, such as source code or a `# comment`."""
    if any(map(_TEST_RUN.match, document.lines[:5])):
        return True
    middle = len(document.lines) // 2
    sample = document.lines[:50] + document.lines[middle : middle + 50]
    return 2 * sum(bool(_TIME.search(line, 0, 60)) for line in sample) > len(sample)


def parts(document: Document) -> list[Part]:
    errors: list[Part] = []
    wordings: dict[Words, list[int]] = defaultdict(list)
    for number, line in document.numbered():
        words = _words(line)
        if _MAY_BE_ERROR.search(line) and _is_error(line):
            # The first error of each wording ranks above its repeats.
            errors.append(Part("error", line.strip(), number, number, 1 + (words in wordings)))
        wordings[words].append(number)
    return errors + [_kind(document, *each) for each in _commonest(wordings)]


def _is_error(line: str) -> bool:
    """Not if a milder level comes first, as in `INFO caught ValueError: trying again`."""
    found = _LABEL.search(line) or _EXCEPTION.search(line)
    return found is not None and not _ALL_IS_WELL.search(line, 0, found.start() + 1)


def _words(line: str) -> Words:
    """What stays the same from one line of a kind to the next: no figures, paths or ids."""
    return tuple(word for word in _WORD.findall(line, 0, 160) if word not in _DATE_WORDS)


def _commonest(wordings: dict[Words, list[int]]) -> list[tuple[Words, list[int]]]:
    """Lines by their first few words, passing over those that nearly every line starts with."""
    counts: Counter[str] = Counter()
    for words, numbers in wordings.items():
        counts.update(dict.fromkeys(words[:_WORDS_A_KIND], len(numbers)))
    total = sum(map(len, wordings.values()))
    usual = {word for word, count in counts.items() if count > 0.8 * total}
    for length in range(_WORDS_A_KIND, 0, -1):
        kinds: dict[Words, list[int]] = defaultdict(list)
        for words, numbers in wordings.items():
            telling = tuple(word for word in words if word not in usual)
            kinds[(telling or words)[:length]] += numbers
        repeated = [each for each in kinds.items() if each[0] and len(each[1]) > 2]
        if repeated:
            return sorted(repeated, key=lambda each: -len(each[1]))[:_MAX_KINDS]
    return []


def _kind(document: Document, words: Words, numbers: list[int]) -> Part:
    """The count is of all the lines that the part's `grep` finds, so that the two agree."""
    pattern = ".*".join(words)
    search = re.compile(pattern).search
    document.spend(0)
    count = sum(1 for line in document.lines if words[-1] in line and search(line, 0, 800))
    first = min(numbers)
    line = document.lines[first - 1][:LONGEST_LINE]
    example = line[max(line.find(words[0]) - 1, 0) :].strip()
    reader = "grep", f"'{pattern}'"
    return Part("lines", example, first, max(numbers), counts={"count": count}, read_by=reader)
