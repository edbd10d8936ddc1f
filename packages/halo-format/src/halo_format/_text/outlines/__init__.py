"""The parts of a document. One module a kind of document, with no I/O.

`outline_of` chooses the kind. A module gives parts only if the text bears them out, and a text
that bears out none is outlined as lines.
"""

from collections.abc import Callable
from dataclasses import dataclass

from halo_format._text.outlines.part import Document, Part

__all__ = ["LINES", "Outline", "Part", "failures_of", "outline_of"]

LINES = "lines"


@dataclass(frozen=True)
class Outline:
    title: str
    parts: list[Part]
    """In the order in which to list them."""


def outline_of(text: str, spend: Callable[[int], None]) -> Outline:
    """`spend` is called often, and may raise to stop the work."""
    from halo_format._text.outlines import (
        code,
        diff,
        failures,
        html,
        log,
        markdown,
        paths,
        sections,
    )

    document = Document(text, spend)
    files = diff.parts(document)
    if 2 * sum(each.last_line - each.line + 1 for each in files) > len(document.lines):
        return Outline("a diff", files)
    failed = failures.parts(document)
    if not log.is_log(document, failed):
        if files:
            return Outline("a diff", files)
        for title, parts in [
            ("HTML", html.parts),
            ("source code", code.parts),
            ("Markdown", markdown.parts),
            ("paths", paths.parts),
            ("text", sections.parts),
        ]:
            found = parts(document)
            # A build may quote a definition, or print a line that starts with `#`.
            is_outweighed = len(found) < len(failed) and title != "HTML"
            if found and (not is_outweighed or log.may_quote(document)):
                if title == "Markdown" and not markdown.is_marked_up(found, document):
                    return Outline("text", found)
                return Outline(title, found)
    return Outline(LINES, failed + log.kinds_of_line(document, failed))


def failures_of(text: str, spend: Callable[[int], None]) -> Outline:
    """The errors and summary alone, of a text that is known to be a log."""
    from halo_format._text.outlines import failures

    return Outline(LINES, failures.parts(Document(text, spend)))
