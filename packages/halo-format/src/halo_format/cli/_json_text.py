"""Editing JSON as people write it, so that all but the edit stays as it was, comments included."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Path = Sequence[str | int]

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*[\s\S]*?\*/)")
_TRAILING_COMMAS = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])")
_SPACE = re.compile(r"\s*")
_INDENT = re.compile(r"(?:^|(?<=[\r\n]))[ \t]+(?=\")")
_MARKS, _LETTERS = " \t\r\n,:{}", "strnckoe"
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Item:
    """Where an object's member or an array's element is in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    """JSON that may have comments and trailing commas. A path is a list of keys and indexes.

    `remove` undoes `add` and `insert` to the byte.

    Raises:
        json.JSONDecodeError: The text is not that.
    """

    def __init__(self, text: str) -> None:
        self._read(text)

    def source(self, path: Path) -> str:
        """A value as it is written."""
        item = self._find(path)
        return self.text[item.value_start : item.end]

    def comments(self) -> list[str]:
        return [found[1] for found in _COMMENTS.finditer(self.text) if found[1]]

    def replace(self, path: Path, source: str) -> None:
        item = self._find(path)
        self._splice((item.value_start, item.end, source))

    def rename(self, path: Path, key: str) -> None:
        start = self._find(path).start
        self._splice((start, _DECODER.raw_decode(self._plain, start)[1], written(key)))

    def add(self, path: Path, value: object) -> None:
        """Add a last member or element, laid out as the text is. An element's index is ignored."""
        *parent, key = path
        container = self._find(parent)
        items = self._items(container)
        label = f"{written(key)}: " if isinstance(key, str) else ""
        indent = _INDENT.search(self._plain)
        step = indent[0] if indent else "  "
        newline = next(iter(re.findall(r"\r\n|\r", self.text)), "\n")
        outer = newline + self._indent_at(container.start)
        space = self._space_before(items[-1]) if items else outer + step
        if space != " ":
            source = json.dumps(value, ensure_ascii=False, indent=step).replace("\n", space)
        else:
            source = written(value)
        if items:
            self._splice((items[-1].end, items[-1].end, f",{space}{label}{source}"))
        else:
            inside, end = container.value_start + 1, container.end - 1
            closing = "" if self.text[inside:end] else outer
            self._splice((inside, inside, f"{space}{label}{source}{closing}"))

    def insert(self, parent: Path, source: str, *, after: str | int | None = None) -> None:
        """Put members or elements, as written, after one that is there, or else first."""
        container = self._find(parent)
        items = self._items(container)
        if after is not None:
            item = self._find([*parent, after])
            self._splice((item.end, item.end, f",{self._space_before(item)}{source}"))
        elif items:
            self._splice(
                (items[0].start, items[0].start, f"{source},{self._space_before(items[0])}")
            )
        else:
            self._splice((container.value_start + 1, container.value_start + 1, source))

    def remove(self, path: Path) -> None:
        container, item = self._find(path[:-1]), self._find(path)
        items = self._items(container)
        place = items.index(item)
        lead = len(self.text[: item.start].rstrip())
        # The line break that ends a comment must stay.
        lead = lead if self._plain[lead - 1] == self.text[lead - 1] else item.start
        if place:
            comma = self._plain.index(",", items[place - 1].end)
            self._splice((comma, comma + 1, ""), (lead, item.end, ""))
        elif len(items) > 1:
            comma = self._plain.index(",", item.end)
            self._splice((item.start, item.end, ""), (comma, _skip(self.text, comma + 1), ""))
        else:
            rest = self.text[item.end : container.end - 1]
            had_own_line = lead < item.start and rest.lstrip("\r\n") != rest
            is_bare = rest.strip() == "," or (had_own_line and not rest.strip())
            if is_bare:
                self._splice((lead, container.end - 1, ""))
            else:
                comma = self._uncommented.find(",", item.end, container.end)
                self._splice((lead, item.end, ""), *([(comma, comma + 1, "")] if comma > 0 else []))

    def cut(self, key: str) -> tuple[int, str] | None:
        """Take out one of several top-level members with its comma: its index, and that text.

        None, with nothing changed, if a comment would go with it.
        """
        items = self._items(self._find([]))
        at = items.index(item := self._find([key]))
        spans = [(each.end, item.end) for each in items[:at][-1:]]
        spans += [(item.start, each.start) for each in items[at + 1 : at + 2]]
        for start, end in spans:
            if (piece := self.text[start:end]) == self._uncommented[start:end]:
                self._splice((start, end, ""))
                return at, piece
        return None

    def paste(self, at: int, piece: str) -> None:
        """Undo `cut`. Raises IndexError or ValueError, with nothing changed, if it does not fit."""
        items = self._items(self._find([]))
        place = items[at].start if piece.startswith('"') else items[at - 1].end
        self._splice((place, place, piece))

    def _read(self, text: str) -> None:
        # Blanking what is not JSON keeps every position, so `json` finds the values and the errors.
        uncommented = _COMMENTS.sub(_blanked, text)
        plain = _TRAILING_COMMAS.sub(_blanked, uncommented)
        self.value: Any = json.loads(plain)
        self.text, self._uncommented, self._plain = text, uncommented, plain

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, source in reversed(edits):
            text = text[:start] + source + text[end:]
        self._read(text)

    def _find(self, path: Path) -> _Item:
        start = _skip(self._plain, 0)
        item = _Item("", start, start, len(self._plain.rstrip()))
        for key in path:
            # Of two members with one key the last counts, as it does for a parser.
            item = {each.key: each for each in self._items(item)}[key]
        return item

    def _items(self, container: _Item) -> list[_Item]:
        plain = self._plain
        items: list[_Item] = []
        at = _skip(plain, container.value_start + 1)
        while at < container.end - 1:
            start, key = at, len(items)
            if plain[container.value_start] == "{":
                key, at = _DECODER.raw_decode(plain, at)
                at = _skip(plain, plain.index(":", at) + 1)
            end = _DECODER.raw_decode(plain, at)[1]
            items.append(_Item(key, start, at, end))
            at = _skip(plain, _skip(plain, end) + 1)
        return items

    def _space_before(self, item: _Item) -> str:
        """The line break and indent of an item that starts a line, or else a space."""
        before = self.text[: item.start]
        found = re.search(r"(\r\n|\r|\n)[ \t]*\Z", before[len(before.rstrip()) :])
        return found[0] if found else " "

    def _indent_at(self, position: int) -> str:
        line = self.text[max(self.text.rfind(end, 0, position) for end in "\r\n") + 1 : position]
        return line[: len(line) - len(line.lstrip())]


def written(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def layout_of(piece: str) -> str:
    """A piece of text as one word, in which each string is `x` and each space or mark a letter."""
    return re.sub(_STRING, "x", piece).translate(str.maketrans(_MARKS, _LETTERS))


def laid_out(layout: str, strings: Sequence[str]) -> str:
    """Undo `layout_of`, given the strings as written. Raises ValueError if they don't fit."""
    gaps = layout.translate(str.maketrans(_LETTERS, _MARKS)).split("x")
    return "".join(gap + string for gap, string in zip(gaps, [*strings, ""], strict=True))


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0]


def _skip(text: str, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start
