"""Markdown's headings, and those of a browser's accessibility snapshot inside it."""

import re

from halo_format._outlines import log
from halo_format._outlines.part import Document, Part, end_sections

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_HASHES = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*")
_SNAPSHOT_HEADING = re.compile(r"""\s*- '?heading "(.*)" (?:\[\w+\] )*\[level=(\d)\]""")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")


def parts(document: Document) -> list[Part]:
    if log.is_log(document):
        return []
    headings = []
    fence, above, starts_paragraph = "", "", True
    front_matter = _front_matter(document.lines)
    for number, line in document.numbered():
        mark = _FENCE.match(line)
        if number <= front_matter:
            continue
        if shown := _SNAPSHOT_HEADING.match(line):
            # Beneath the headings of the Markdown that holds the snapshot.
            headings.append(
                Part("heading", shown[1], number, number, int(shown[2]) + 3 * bool(fence))
            )
        elif fence:
            is_closed = mark and mark[1].startswith(fence) and not line[mark.end() :].strip()
            fence, line = "" if is_closed else fence, ""
        elif mark and "`" not in line[mark.end() :]:
            fence, line = mark[1], ""
        elif hashes := _HASHES.match(line):
            title = re.sub(r" #+$", "", hashes[2].strip())
            headings.append(_heading(title, number, len(hashes[1])))
            line = ""
        elif above and starts_paragraph and _UNDERLINE.fullmatch(line):
            headings.append(_heading(above, number - 1, 1 if line[0] == "=" else 2))
            line = ""
        starts_paragraph, above = not above, line.strip()
    return [] if _are_comments(headings, document) else end_sections(headings, len(document.lines))


def _are_comments(headings: list[Part], document: Document) -> bool:
    """In a script or a file of settings, one `#` line often follows another."""
    lines = document.lines
    ones = [each.line for each in headings if lines[each.line - 1].startswith("# ")]
    runs = sum(at < len(lines) and lines[at][:2].rstrip() == "#" for at in ones)
    return document.text.startswith("#!") or (runs > 1 and 4 * runs > len(headings))


def _heading(title: str, line: int, level: int) -> Part:
    return Part("heading", _LINK.sub(r"\1", title).strip(), line, line, level)


def _front_matter(lines: list[str]) -> int:
    """How many lines of settings stand above the document."""
    has_some = lines[:1] == ["---"] and "---" in lines[1:200]
    return lines.index("---", 1) + 1 if has_some else 0
