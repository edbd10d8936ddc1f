"""A list of paths or URLs, by folder."""

import re

from halo_format._text.outlines.part import Document, Part

_PATH = re.compile(r"((?:\w+:(?://[^\s/]*)?)?(?:[^\s:<>][^\t:<>]*)?[/\\])[^\t/\\:<>]*")
_FILE = re.compile(r"[\w.-]+")
_SPACED = re.compile(r"^[^/\\]* |  | [/\\]|[/\\] ")
"""A path may have spaces in it, but not where a sentence or a table has them."""


def parts(document: Document) -> list[Part]:
    sample = [line[:400] for line in document.lines[:100]]
    paths = sum(bool(_folder(line)) for line in sample)
    bare = sum(bool(_FILE.fullmatch(line)) for line in sample)
    # Base64 has slashes too, but its lines have nothing in common.
    roots = {line.partition("/")[0] for line in sample if "." not in line}
    if paths < 3 or paths + bare < 0.7 * len(sample) or len(roots) > 0.9 * max(len(sample), 10):
        return []
    folders: dict[str, Part] = {}
    for number, line in document.numbered():
        name = _folder(line)
        if name or _FILE.fullmatch(line):
            folder = folders.setdefault(name, Part("folder", name, number, number))
            folder.alike.append((number, number, number))
            folder.last_line = number
    for folder in folders.values():
        folder.counts["count"] = len(folder.alike)
        if len(folder.alike) <= folder.last_line - folder.line:
            folder.read_by = "alike", str(folder.line)
    return list(folders.values())


def _folder(line: str) -> str:
    path = None if _SPACED.search(line) else _PATH.fullmatch(line)
    return path[1] if path else ""
