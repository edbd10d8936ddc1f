"""The files of a unified diff, with the lines that each gains and loses."""

import re
from collections import Counter

from halo_format._text.outlines.part import Document, Part

_HUNK = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_ANNOUNCED = re.compile(r"diff --(git|cc|combined) ")
_OPENING = re.compile(rf"^(?:{_ANNOUNCED.pattern}|--- .*\n\+\+\+ )", re.MULTILINE)
_AFTER_HUNK = re.compile(r"@@+ -\d|diff -|commit [0-9a-f]{7}|--- a/|Index: ")
_CONTROLS = {b"t": b"\t", b"n": b"\n", b"r": b"\r"}
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_ABSENT = ("/dev/null", "None")


def parts(document: Document) -> list[Part]:
    opening = _OPENING.search(document.text, 0, 100_000)
    if opening is None:
        return []
    files: list[Part] = []
    is_announced = False
    hunk_ends = 0
    for number, line in document.numbered():
        if number <= hunk_ends:
            continue
        below = document.line(number + 1)
        if announced := _ANNOUNCED.match(line):
            names = line[announced.end() :]
            name = _name_in_header(names) if announced[1] == "git" else _unquoted(names)
            files.append(_file(name, number))
            is_announced = True
        elif is_announced and line.startswith(("rename to ", "copy to ")):
            files[-1].name = _unquoted(line.split(" ", 2)[2])
        elif line.startswith("--- ") and below.startswith("+++ "):
            if not is_announced:
                files.append(_file(_name(line, below), number))
            is_announced = False
            files[-1].last_line = number + 1
            if not document.line(number + 2).startswith("@@"):
                files[-1].counts = dict.fromkeys(files[-1].counts)
        elif files and line.startswith("@@"):
            hunk_ends = files[-1].last_line = _read_hunk(document, number, files[-1])
        elif line.startswith("commit "):
            is_announced = False
        if is_announced and line.strip():
            files[-1].last_line = number
    # A page of Markdown may quote a diff.
    is_quoted = "```" in document.text[: opening.start()]
    is_most = 2 * sum(each.last_line - each.line for each in files) > len(document.lines)
    return files if is_most or not is_quoted else []


def _read_hunk(document: Document, start: int, file: Part) -> int:
    """Add to a file's counts, and return the hunk's last line.

    Counts are kept only if the lines are as many as the hunk's heading says. Those of a merge, of
    `--word-diff` and of a diff that is cut short are not.
    """
    heading = _HUNK.match(document.line(start))
    old, new = (int(heading[1] or 1), int(heading[2] or 1)) if heading else (0, 0)
    marks: Counter[str] = Counter()
    end = start
    # Counting tells a removed `-- x` from the next file's header.
    while (old > 0 or new > 0) and end < len(document.lines):
        mark = document.lines[end][:1] or " "
        if mark not in "+- \\":
            break
        old, new, end = old - (mark in "- "), new - (mark in "+ "), end + 1
        marks[mark] += 1
    if heading and old == new == 0 and (marks["+"] or marks["-"]):
        for name, mark in (("added", "+"), ("removed", "-")):
            count = file.counts[name]
            file.counts[name] = None if count is None else count + marks[mark]
        return end + document.line(end + 1).startswith("\\ ")
    file.counts = dict.fromkeys(file.counts)
    end = start
    while end < len(document.lines) and not _AFTER_HUNK.match(document.lines[end]):
        end += 1
    document.spend(0)
    return end


def _file(name: str, line: int) -> Part:
    return Part("file", name, line, line, counts={"added": 0, "removed": 0})


def _name_in_header(names: str) -> str:
    """A name may have spaces, but unless it is renamed it stands twice."""
    old, new = _unquoted(names[: len(names) // 2]), _unquoted(names[len(names) // 2 + 1 :])
    if old == new:
        return new
    # Each has a prefix, which is usually `a/` and `b/`.
    for space in re.finditer(" ", names):
        old, new = _unquoted(names[: space.start()]), _unquoted(names[space.end() :])
        if old.partition("/")[2] == new.partition("/")[2] != "":
            return new.partition("/")[2]
    return names.rpartition(" b/")[2]


def _unquoted(name: str) -> str:
    """Git puts an odd name in quotes, and writes its bytes as C does."""
    if not name.startswith('"'):
        return name

    def byte(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code, 8)]) if len(code) == 3 else _CONTROLS.get(code, code)

    return _ESCAPE.sub(byte, name[1:-1].encode(errors="replace")).decode(errors="replace")


def _name(before: str, after: str) -> str:
    old, new = (_unquoted(line[4:].partition("\t")[0]) for line in (before, after))
    has_prefixes = old.startswith(("a/", *_ABSENT)) and new.startswith(("b/", *_ABSENT))
    return (old if new in _ABSENT else new)[2 * has_prefixes :]
