"""The files of a unified diff, with the lines that each gains and loses."""

import re

from halo_format._outlines.part import Document, Part

_HUNK = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_OPENING = re.compile(r"^(?:diff --git |--- .*\n\+\+\+ )", re.MULTILINE)
_GIT_HEADER = re.compile(r"diff --git \"?(?:\w/)?(.*?)\"? \"?(?:\w/)(.*?)\"?$")
_ABSENT = ("/dev/null", "None")


def parts(document: Document) -> list[Part]:
    opening = _OPENING.search(document.text, 0, 100_000)
    if opening is None:
        return []
    files: list[Part] = []
    old = new = 0
    """The lines of the hunk that are still to come. Counting them tells `--- x` from a header."""
    is_announced = False
    for number, line in document.numbered():
        mark = line[:1]
        if (old > 0 or new > 0) and mark in ("+", "-", " ", "", "\\"):
            old, new = old - (mark in ("-", " ", "")), new - (mark in ("+", " ", ""))
            files[-1].counts["added"] += mark == "+"
            files[-1].counts["removed"] += mark == "-"
            files[-1].last_line = number
            continue
        old = new = 0
        below = document.lines[number] if number < len(document.lines) else ""
        if line.startswith("diff --git "):
            header = _GIT_HEADER.match(line)
            files.append(_file(header[2] if header else line.split()[-1], number))
            is_announced = True
        elif line.startswith("--- ") and below.startswith("+++ "):
            if not is_announced:
                files.append(_file(_name(line, below), number))
            is_announced = False
        elif files and (hunk := _HUNK.match(line)):
            old, new = int(hunk[1] or 1), int(hunk[2] or 1)
        if is_announced and line.strip():
            files[-1].last_line = number
    # A page of Markdown may quote a diff.
    is_quoted = "```" in document.text[: opening.start()]
    is_most = 2 * sum(each.last_line - each.line for each in files) > len(document.lines)
    return files if is_most or not is_quoted else []


def _file(name: str, line: int) -> Part:
    return Part("file", name, line, line, counts={"added": 0, "removed": 0})


def _name(before: str, after: str) -> str:
    old, new = (line[4:].partition("\t")[0].strip('"') for line in (before, after))
    has_prefixes = old.startswith(("a/", *_ABSENT)) and new.startswith(("b/", *_ABSENT))
    return (old if new in _ABSENT else new)[2 * has_prefixes :]
