"""Whether a text is a log, and its commonest kinds of line. Any text of many lines has those."""

import re
from collections import Counter, defaultdict

from halo_format._text.outlines.part import WHOLE_LINE, Document, Part
from halo_format._text.outlines.reports import DATE_WORDS, TIME
from halo_format._values.plain import split_lines

Words = tuple[str, ...]

_TEST_RUN = re.compile(r"=+ test session starts =+")
_FENCE = re.compile(r"(?:^|\n) *(?:```|~~~(?![~^]))")
_WORD = re.compile(r"(?<![^\s\[(<:|,])[^\W\d_]{2,30}(?![^\s\])>:|,])")
_WORDS_A_KIND = 3
_MAX_KINDS = 12
_BLOCKS = 50
_BLOCK = 100
_NEAR_THE_END = 12
_LEAST_WRITTEN = 0.05


def is_log(document: Document, failures: list[Part]) -> bool:
    """Whether it is one whatever it quotes, such as source code or a `# comment`.

    Most lines of a log have a time. A run opens or ends with its outcome.
    """
    lines = document.lines
    middle = len(lines) // 2
    sample = lines[:50] + lines[middle : middle + 50]
    if 2 * sum(bool(TIME.search(line, 0, 60)) for line in sample) > len(sample):
        return True
    if any(map(_TEST_RUN.match, lines[:5])):
        return True
    if not failures or may_quote(document):
        return False
    ends = [each.line for each in failures if each.kind == "summary"]
    is_summed_up = bool(ends) and ends[-1] > len(lines) - _NEAR_THE_END
    return is_summed_up or failures[0].line <= 2 or failures[-1].last_line >= len(lines) - 1


def may_quote(document: Document) -> bool:
    """Whether it is written up, as a report of a bug is, and not just a run inside a fence."""
    pieces = _FENCE.split(document.text)
    if len(pieces) == 1:
        return document.text.startswith("# ") and "\n## " in document.text
    return sum(map(len, pieces[::2])) > _LEAST_WRITTEN * len(document.text)


def kinds_of_line(document: Document, failures: list[Part]) -> list[Part]:
    """They are chosen from a sample, and counted in the whole text."""
    total = len(document.lines)
    stride = max(total // _BLOCKS, _BLOCK)
    told = {number for each in failures[: _BLOCKS * _BLOCK] for number in _span(each)}
    wordings: dict[Words, list[int]] = defaultdict(list)
    for start in range(1, total + 1, stride):
        document.spend(0)
        for number in range(start, min(start + _BLOCK, total + 1)):
            if number not in told:
                wordings[_words(document.line(number))].append(number)
    is_plain = len(document.text) == len(document.original)
    lines = document.lines if is_plain else split_lines(document.original)
    kinds = []
    for words, numbers in _commonest(wordings):
        kind = _kind(document, lines, words, min(numbers))
        # One word may well be found in lines of other kinds.
        expected = len(numbers) * stride / _BLOCK
        if len(words) > 1 or (kind.counts["count"] or 0) <= 1.25 * expected:
            kinds.append(kind)
    return kinds


def _span(failure: Part) -> range:
    return range(failure.line, failure.last_line + 1)


def _words(line: str) -> Words:
    """What stays the same from one line of a kind to the next: no figures, paths or ids."""
    return tuple(word for word in _WORD.findall(line, 0, 160) if word not in DATE_WORDS)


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


def _kind(document: Document, lines: list[str], words: Words, example: int) -> Part:
    """Its count is the number of entries that its `grep` gives, or none if that is not sure."""
    pattern = ".*".join(words)
    search = re.compile(pattern).search
    document.spend(0)
    rarest = max(words, key=len)
    found = [
        number
        for number, line in enumerate(lines, 1)
        if rarest in line and (len(line) > WHOLE_LINE or search(line))
    ] or [example]
    is_sure = search(lines[found[0] - 1], 0, WHOLE_LINE) and all(
        len(lines[number - 1]) <= WHOLE_LINE for number in found
    )
    line = document.line(example)
    name = line[max(line.find(words[0]) - 1, 0) :].strip()
    counts = {"count": len(found) if is_sure else None}
    return Part("lines", name, found[0], found[-1], 1, counts, ("grep", f"'{pattern}'"))
