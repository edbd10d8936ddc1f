"""The parts of a document. One module a kind of document, with no I/O."""

from collections.abc import Callable
from dataclasses import dataclass

from halo_format._outlines.part import Document, Part

__all__ = ["Outline", "Part", "outline_of"]


@dataclass(frozen=True)
class Outline:
    title: str
    parts: list[Part]
    """In the order in which to list them."""


def outline_of(text: str, spend: Callable[[int], None]) -> Outline:
    """`spend` is called often, and may raise to stop the work."""
    from halo_format._outlines import code, diff, html, log, markdown, paths

    document = Document(text, spend)
    # Any text has kinds of line, so the log comes last.
    for title, parts in [
        ("a diff", diff.parts),
        ("HTML", html.parts),
        ("source code", code.parts),
        ("Markdown", markdown.parts),
        ("paths", paths.parts),
        ("lines", log.parts),
    ]:
        if found := parts(document):
            return Outline(title, found)
    return Outline("text", [])
