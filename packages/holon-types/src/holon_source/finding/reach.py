"""Which entries lead to a server, judged by their import statements alone.

The statements are matched as text, so this is quick, and works on syntax newer than our Python.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from holon_source.errors import SourceError

from .entries import SERVER_CLASS, Entry, tiers
from .project import Project

_IMPORT = re.compile(
    r"^[ \t]*(?:from +(\.*)([\w.]*) +)?import +(\([^)]*\)|.*)", re.MULTILINE | re.ASCII
)
_MAKES_SERVER = re.compile(r"\b(FastMCP|MCPServer|Server)(\[.*\])?[(.)]")


def likely_entries(path: Path) -> list[Entry]:
    """The entries worth running, the likeliest first.

    Raises:
        SourceError: The likeliest lead to different servers.
    """
    folder = path if path.is_dir() else path.parent
    found: list[Entry] = []
    for tier in tiers(path):
        reach = {entry: _reached(entry, folder) for entry in tier if entry not in found}
        if path.is_file():
            # Whatever adds tools to the file's server must import the file.
            found += [entry for entry, files in reach.items() if path in files]
        elif found := _leading_to_one_server(path, reach):
            break
    return found or next((tier[:1] for tier in tiers(path) if tier), [])


def _leading_to_one_server(folder: Path, reach: dict[Entry, dict[Path, bool]]) -> list[Entry]:
    makers = {entry: {f for f, makes in files.items() if makes} for entry, files in reach.items()}
    leading = [entry for entry in makers if makers[entry]]
    if rivals := [entry for entry in leading if makers[entry].isdisjoint(makers[leading[0]])]:
        label = Project(folder, folder).label
        names = ", ".join(label(entry.file) for entry in (leading[0], *rivals))
        raise SourceError(
            f"{folder}: found several servers ({names}); name the file of the one that you want"
        )
    # An entry that another one imports is only a part of the program.
    return sorted(leading, key=lambda entry: -len(reach[entry]) if not entry.function else 0)


def _reached(entry: Entry, folder: Path) -> dict[Path, bool]:
    """The project's files that an entry may import, and whether each seems to make a server."""
    project = Project(entry.file, folder)
    reached: dict[Path, bool] = {}
    pending = [entry.file]
    while pending:
        if (file := pending.pop()) in reached:
            continue
        try:
            source = file.read_bytes()
        except OSError:
            continue
        text = source.decode("utf-8-sig", "replace")
        reached[file] = bool(SERVER_CLASS.search(source) and _MAKES_SERVER.search(text))
        if project.is_package(file.parent):
            pending.append(file.parent / "__init__.py")
        pending += _imported(project, file, text)
    return reached


def _imported(project: Project, file: Path, text: str) -> Iterator[Path]:
    for dots, module, names in dict.fromkeys(_IMPORT.findall(text)):
        anchor = file.parents[len(dots) - 1] if 0 < len(dots) <= len(file.parents) else None
        for name in re.findall(r"[\w.*]+", re.sub("#.*", "", names)):
            place = anchor
            for part in filter(None, f"{module}.{name}".split(".")):
                place = project.child(place, part) if place else project.find(part)
                if place is None:
                    break
                yield place / "__init__.py" if place.is_dir() else place
