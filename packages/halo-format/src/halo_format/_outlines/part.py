"""A document's lines, and one part of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from halo_format._values.plain import split_lines

LONGEST_LINE = 400
"""Patterns look no further into a line, which keeps their time in proportion to the text."""


class Document:
    def __init__(self, text: str, spend: Callable[[int], None]) -> None:
        self.text, self.spend = text, spend
        self.lines = split_lines(text.removeprefix("\ufeff"))

    def numbered(self) -> Iterator[tuple[int, str]]:
        """The start of each line, with its number."""
        for number, line in enumerate(self.lines, 1):
            if not number % 512:
                self.spend(0)
            yield number, line[:LONGEST_LINE]


@dataclass
class Part:
    kind: str
    name: str
    line: int
    last_line: int
    level: int = 1
    """1 for a part that no other holds."""
    counts: dict[str, int] = field(default_factory=dict)
    read_by: tuple[str, str] | None = None
    """The function that reads it and its further arguments, where `lines` would not do."""

    def ref(self, where: str) -> str:
        function, arguments = self.read_by or ("lines", f"{self.line}, {self.last_line}")
        return f"{function}({where}, {arguments})"

    @property
    def weight(self) -> int:
        """Of two parts at one level, the heavier is shown first."""
        return sum(self.counts.values()) or self.last_line - self.line


def end_sections(headings: list[Part], last_line: int) -> list[Part]:
    """Let each heading run on to the next of its level or above."""
    unended: list[Part] = []
    for heading in headings:
        while unended and unended[-1].level >= heading.level:
            ended = unended.pop()
            ended.last_line = max(heading.line - 1, ended.line)
        heading.last_line = last_line
        unended.append(heading)
    return headings
