"""The files of a unified diff, with the lines that each gains and loses."""

import re

from halo_format._outlines.part import Document, Part

_HUNK = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_OPENING = re.compile(r"^(?:diff --git |--- .*\n\+\+\+ )", re.MULTILINE)
_CONTROLS = {b"t": b"\t", b"n": b"\n", b"r": b"\r"}
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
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
            files.append(_file(_name_in_header(line.removeprefix("diff --git ")), number))
            is_announced = True
        elif is_announced and line.startswith(("rename to ", "copy to ")):
            files[-1].name = _unquoted(line.split(" ", 2)[2])
        elif line.startswith("--- ") and below.startswith("+++ "):
            if not is_announced:
                files.append(_file(_name(line, below), number))
            is_announced = False
        elif files and (hunk := _HUNK.match(line)):
            old, new = int(hunk[1] or 1), int(hunk[2] or 1)
        elif line.startswith("commit "):
            is_announced = False
        if is_announced and line.strip():
            files[-1].last_line = number
    # A page of Markdown may quote a diff.
    is_quoted = "```" in document.text[: opening.start()]
    is_most = 2 * sum(each.last_line - each.line for each in files) > len(document.lines)
    return files if is_most or not is_quoted else []


def _file(name: str, line: int) -> Part:
    return Part("file", name, line, line, counts={"added": 0, "removed": 0})


def _name_in_header(names: str) -> str:
    """A name may have spaces, but unless it is renamed it stands twice."""
    old, new = _unquoted(names[: len(names) // 2]), _unquoted(names[len(names) // 2 + 1 :])
    if old == new:
        return new
    return new[2:] if old[2:] == new[2:] else names.rpartition(" b/")[2]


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
