"""Where to start reading, given a file or a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from holon_source.errors import SourceError

from .metadata import normalized
from .project import Project

_USUAL_NAMES = ("__main__.py", "main.py", "server.py", "app.py", "mcp_server.py", "__init__.py")
_NOT_SOURCE = {
    *("__pycache__", "benchmarks", "build", "dist", "doc", "docs", "example", "examples"),
    *("node_modules", "site-packages", "test", "tests"),
}
SERVER_CLASS = re.compile(rb"\b(FastMCP|MCPServer)\b|mcp\.server\b[\s\S]*\bServer\b")
_MAX_DEPTH = 5
_MAX_FILES = 5000
_MAX_CANDIDATES = 25


@dataclass(frozen=True)
class Entry:
    file: Path
    function: str | None = None
    """What a project's script calls in the file, as a dotted name."""
    script: str | None = field(default=None, compare=False)


def checked(path: Path) -> Path:
    """The absolute form of a path that names a file or a folder.

    Raises:
        SourceError: It names neither.
    """
    try:
        if path.is_dir() or path.is_file():
            return path.resolve()
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}") from error
    raise SourceError(f"{path}: no such file or folder")


def tiers(path: Path) -> Iterator[list[Entry]]:
    """Groups of places where the server may start, the likeliest group first."""
    if path.is_file():
        scripts = list(dict.fromkeys(_scripts(path, path.parent).values()))
        yield [next((entry for entry in scripts if entry.file == path), Entry(path))]
        # A file that only makes the server gets its tools when the project starts.
        yield [entry for entry in scripts if entry.file != path]
        yield [entry for entry in _usual(path.parent) if entry.file != path]
        return
    yield from _ranked(_scripts(path, path), path)
    yield _usual(path)
    files = list(_files(path))
    for depth in range(2, _MAX_DEPTH):
        folders = sorted({f.parent for f in files if len(f.relative_to(path).parts) == depth})
        yield [entry for folder in folders for entry in _usual(folder)][:_MAX_CANDIDATES]
    yield [Entry(file) for file in files if _mentions_server(file)][:_MAX_CANDIDATES]


def _usual(folder: Path) -> list[Entry]:
    return [Entry(folder / name) for name in _USUAL_NAMES if (folder / name).is_file()]


def _scripts(path: Path, folder: Path) -> dict[str, Entry]:
    """The project's scripts, by name. For a folder, only those that start in it."""
    project = Project(path, folder)
    found = {}
    for name, target in project.about.scripts.items():
        module, _, function = target.partition("[")[0].partition(":")
        first, *rest = module.strip().split(".")
        file = project.find(first)
        for part in rest:
            file = file and project.child(file, part)
        file = file / "__init__.py" if file and file.is_dir() else file
        is_near = project.site or path.is_file() or (file and file.is_relative_to(folder))
        if file and file.is_file() and is_near:
            found[name] = Entry(file, function.strip() or None, name)
    return found


def _ranked(scripts: dict[str, Entry], folder: Path) -> Iterator[list[Entry]]:
    """The script named after the project, then those named like servers, then the others."""
    project = Project(folder, folder).about.name
    yield [entry for name, entry in scripts.items() if normalized(name) == project]
    yield [entry for name, entry in scripts.items() if re.search("mcp|serve", name)]
    yield list(scripts.values())


def _files(folder: Path) -> Iterator[Path]:
    seen = 0
    for parent, folders, names in os.walk(folder):
        here = Path(parent)
        seen += len(names) + 1
        if seen > _MAX_FILES or "pyvenv.cfg" in names:
            folders.clear()
            continue
        is_deep = len(here.relative_to(folder).parts) >= _MAX_DEPTH
        folders[:] = sorted(
            n for n in folders if not is_deep and n[0] != "." and n not in _NOT_SOURCE
        )
        for name in sorted(names):
            is_test = name.startswith("test_") or name in ("conftest.py", "setup.py")
            if name.endswith(".py") and not is_test and (here / name).is_file():
                yield here / name


def _mentions_server(file: Path) -> bool:
    try:
        return bool(SERVER_CLASS.search(file.read_bytes()))
    except OSError:
        return False
