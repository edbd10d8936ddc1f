"""Finding the elements of a page by position, so that all other text stays byte for byte."""

import html
import re
from dataclasses import dataclass, replace
from html.parser import HTMLParser


@dataclass(frozen=True)
class Element:
    """A start tag; for `<script>` and `<style>`, the whole element."""

    tag: str
    attributes: dict[str, str]
    start: int
    end: int
    text: str = ""
    is_self_closing: bool = False


def elements_of(page: str) -> list[Element]:
    parser = _Parser(page)
    parser.feed(page)
    parser.close()
    return parser.elements


def start_tag(tag: str, attributes: dict[str, str], *, is_self_closing: bool = False) -> str:
    pairs = (f' {name}="{html.escape(value)}"' for name, value in attributes.items())
    return f"<{tag}{''.join(pairs)}{'/' if is_self_closing else ''}>"


class _Parser(HTMLParser):
    # Tags inside these are text to a browser. Older Pythons know only the first two.
    CDATA_CONTENT_ELEMENTS = ("script", "style", "textarea", "title", "noscript")  # type: ignore[misc, assignment, unused-ignore]

    def __init__(self, page: str) -> None:
        super().__init__()
        self.elements: list[Element] = []
        self._page = page
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", page))]
        self._is_in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(tag, attrs, is_self_closing=False)
        self._is_in_code = tag in ("script", "style")

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(tag, attrs, is_self_closing=True)

    def handle_endtag(self, tag: str) -> None:
        if self._is_in_code:
            element, at = self.elements.pop(), self._offset()
            text, end = self._page[element.end : at], self._page.index(">", at) + 1
            self.elements.append(replace(element, text=text, end=end))
            self._is_in_code = False

    def _add(self, tag: str, attrs: list[tuple[str, str | None]], is_self_closing: bool) -> None:
        attributes: dict[str, str] = {}
        for name, value in attrs:
            attributes.setdefault(name, value or "")
        start = self._offset()
        end = start + len(self.get_starttag_text() or "")
        self.elements.append(Element(tag, attributes, start, end, is_self_closing=is_self_closing))

    def _offset(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column
