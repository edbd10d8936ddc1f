"""A list of paths or URLs, by folder."""

import re
from itertools import groupby

from halo_format._outlines.part import Document, Part

_PATH = re.compile(r"((?:\w+:(?://[^\s/]*)?)?(?:[^\s:<>]*[/\\]))[^/\\:<>]*")


def parts(document: Document) -> list[Part]:
    sample = document.lines[:100]
    if sum(bool(_PATH.fullmatch(line[:400])) for line in sample) < max(0.7 * len(sample), 3):
        return []
    found = []
    for folder, run in groupby(document.numbered(), lambda each: _folder(each[1])):
        numbers = [number for number, _ in run]
        counts = {"count": len(numbers)}
        found.append(Part("folder", folder, numbers[0], numbers[-1], counts=counts))
    return found


def _folder(line: str) -> str:
    path = _PATH.match(line)
    return path[1] if path else ""
