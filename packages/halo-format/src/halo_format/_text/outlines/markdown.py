"""Markdown's headings, as CommonMark reads them, and those of a browser's page snapshot."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from halo_format._text.outlines.part import LONGEST_LINE, Document, Part, end_sections

_MAY_HAVE_HEADING = re.compile(r"# |#\t|\n[ >]*(?:=+|-+)[ \t\r]*(?:\n|$)")
_SNAPSHOT_HEADING = re.compile(r"""\s*- '?heading "(.*)" (?:\[\w+\] )*\[level=(\d)\]""")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_COMMENT = re.compile(r"#(?: |#*$)")
_WRITTEN = re.compile(
    r"(?:[-*+>]|\d+[.)]) (?![a-z_-]+:(?: |$))|[|\[<`]|--|!\[|\*+\w|[^\x00-\x7f]|[A-Z][a-z]*[,:]? \S"
    r"|(?:[^\W\d]+[,.:;]? ){4}|.*[a-z][.!?]$|[^\W\d]+$"
)
"""How a line of prose or of markup starts, and one of settings or commands does not."""
_HASHES = re.compile(r"[ >*\d.-]{0,12}#")
_UNDER_A_SNAPSHOT = 3


def parts(document: Document) -> list[Part]:
    headings = list(_headings(document)) if _MAY_HAVE_HEADING.search(document.text) else []
    if not _are_meant(headings, document):
        headings = []
    if "[level=" in document.text:
        depth = _UNDER_A_SNAPSHOT * bool(headings)
        for number, line in document.numbered():
            if shown := _SNAPSHOT_HEADING.match(line):
                headings.append(Part("heading", shown[1], number, number, int(shown[2]) + depth))
        headings.sort(key=lambda each: each.line)
    return end_sections(headings, len(document.lines))


def _headings(document: Document) -> Iterator[Part]:
    from markdown_it import MarkdownIt

    def keep_to_the_budget(*position: Any) -> bool:
        document.spend(0)
        return False

    parser = MarkdownIt("commonmark").enable("table").disable("inline")
    parser.block.ruler.before("table", "budget", keep_to_the_budget, {"alt": ["paragraph"]})
    skipped = _front_matter(document.lines)
    # To the parser a lone carriage return ends a line, and to `lines` it does not.
    source = "\n".join(document.lines[skipped:]).replace("\r", " ")
    for opening, inside in pairwise(parser.parse(source)):
        if opening.type == "heading_open" and opening.map:
            line = skipped + opening.map[0] + 1
            title = " ".join(_LINK.sub(r"\1", inside.content[:LONGEST_LINE]).split())
            yield Part("heading", title, line, line, int(opening.tag[1]))


def is_marked_up(headings: list[Part], document: Document) -> bool:
    """Plain text may underline its headings too."""
    return any(_HASHES.match(document.line(each.line)) for each in headings)


def _are_meant(headings: list[Part], document: Document) -> bool:
    """Any text is valid Markdown, but `#` also starts a comment, and dashes also draw a rule."""
    if not is_marked_up(headings, document):
        fitting = sum(
            abs(len(document.line(each.line + 1).strip()) - len(each.name)) <= 2
            or not (document.line(each.line - 1) or document.line(each.line + 2))
            for each in headings
            if each.name[:1].isalnum()
        )
        return 2 * fitting > len(headings)
    ones = [each for each in headings if document.line(each.line).lstrip().startswith("# ")]
    run_on = sum(bool(_COMMENT.match(document.line(each.line + 1))) for each in ones)
    if document.text.startswith("#!") or 4 * run_on > len(headings):
        return False
    has_levels = bool(ones) and 2 * len(ones) <= len(headings)
    if has_levels or "\n```" in document.text or "\n~~~" in document.text:
        return True
    body = [line[:LONGEST_LINE] for line in document.lines[:400] if line[:1] not in " #"]
    written = sum(bool(_WRITTEN.match(line)) for line in body)
    if ones:
        return 3 * written >= 2 * len(body)
    # Few comments start with `##`, but for those of a Makefile.
    return 4 * sum(line.startswith("\t") for line in body) <= len(body)


def _front_matter(lines: list[str]) -> int:
    """How many lines of settings stand above the document."""
    has_some = lines[:1] == ["---"] and "---" in lines[1:200]
    return lines.index("---", 1) + 1 if has_some else 0
