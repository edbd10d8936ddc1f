"""Giving TOML a new value, so that the rest stays as people wrote it, comments included."""

import re
from collections import Counter
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Item, Table

from halo_format._wrap.json_text import unchanged_ends

_STRING = r""""{3}(?:[^\\]|\\.)*?"{3,5}|'{3}.*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*\'"""
_COMMENTS = re.compile(rf"{_STRING}|(#[^\r\n]*)", re.DOTALL)


class TomlText:
    """Raises ValueError if the text is not TOML."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.value: Any = self._document().unwrap()

    def update(self, value: Any) -> None:
        """Rewrite only what differs. The comments of what is removed move to the end."""
        text = self._edited(value) or self._rewritten(value)
        for lost in (_comments(self.text) - _comments(text)).elements():
            text = f"{text.rstrip()}\n{lost}\n"
        self.text = text.replace("\n", "\r\n") if "\r\n" in self.text else text
        self.value = value

    def _edited(self, value: Any) -> str | None:
        """None if tomlkit fails, or writes another value, as it does for some dotted keys."""
        document = self._document()
        try:
            _update(document, self.value, value)
            text = document.as_string()
            return text if tomlkit.parse(text).unwrap() == value else None
        except (LookupError, TOMLKitError):
            return None

    def _rewritten(self, value: Any) -> str:
        document = self._document()
        changed = {key: each for key, each in value.items() if each != self.value.get(key)}
        for key in self.value:
            if key in changed or key not in value:
                del document[key]
        return f"{document.as_string()}\n{tomlkit.dumps(changed)}"

    def _document(self) -> tomlkit.TOMLDocument:
        return tomlkit.parse(self.text.replace("\r\n", "\n"))


def _update(item: Any, old: Any, new: Any) -> None:
    if isinstance(new, list):
        start, end = unchanged_ends(old, new)
        del item[start : len(old) - end]
        for at in range(start, len(new) - end):
            item.insert(at, new[at])
        return
    # tomlkit counts the lines before the next table's header as this table's.
    last_lines = _take_last_lines(item)
    old, gone = dict(old), [key for key in old if key not in new]
    for key, value in new.items():
        like = [each for each in gone if key not in old and type(old[each]) is type(value)]
        if like:
            # Moving an item to the new key keeps its comment and its style.
            gone.remove(like[0])
            item[key], old[key] = item.pop(like[0]), old[like[0]]
        if key in old and old[key] == value:
            continue
        if isinstance(value, dict | list) and type(value) is type(old.get(key)):
            _update(item[key], old[key], value)
        else:
            item[key] = value
    for key in gone:
        del item[key]
    # The blank line before a table that has gone goes with it.
    uncovered = _take_last_lines(item)
    if any(line.as_string().strip() for _, line in uncovered):
        last_lines = uncovered + last_lines
    if last_lines:
        _last_body(item).extend(last_lines)


def _take_last_lines(item: Any) -> list[tuple[Any, Item]]:
    """Remove the comments and blank lines at the end of a table."""
    body = _last_body(item) if isinstance(item, Table) else []
    lines: list[tuple[Any, Item]] = []
    while body and body[-1][0] is None:
        lines.insert(0, body.pop())
    return lines


def _last_body(table: Table) -> list[tuple[Any, Item]]:
    items = [item for key, item in table.value.body if key is not None]
    return _last_body(items[-1]) if items and isinstance(items[-1], Table) else table.value.body


def _comments(text: str) -> Counter[str]:
    return Counter(found[1] for found in _COMMENTS.finditer(text) if found[1])
