"""Paths, and reading the files that a server ships with.

The source sees its own tree at a made-up root and nothing else, so no path of this machine and no
file from outside can end up in a contract.
"""

from __future__ import annotations

import fnmatch
import posixpath
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from .budget import MAX_TEXT
from .data import compute, lift
from .values import MISSING, Module, Names, Native, Record, Unknown, Value, origin_of

if TYPE_CHECKING:
    from .machine import Machine

ROOT = PurePosixPath("/source")
_PARTS = {"name", "parent", "parts", "stem", "suffix"}
_USUAL_OPTIONS = {"r", "rt", "utf-8", "utf8"}
_PURE = {"as_posix", "joinpath", "relative_to", "with_name", "with_suffix"}


def virtual(machine: Machine, path: Path) -> PurePosixPath:
    return ROOT.joinpath(*path.relative_to(machine.project.top).parts)


def real(machine: Machine, value: Value) -> Path | None:
    """The file or folder that a path in the source means, if it is one that may be read."""
    found, project = locate(machine, value), machine.project
    return found if found and project.owns(found) and not project.is_led_astray(found) else None


def locate(machine: Machine, value: Value) -> Path | None:
    if not isinstance(value, str | PurePosixPath):
        return None
    path = PurePosixPath(posixpath.normpath(value))
    if not path.is_relative_to(ROOT) or any(part.startswith(".") for part in path.parts):
        return None
    return machine.project.top.joinpath(*path.relative_to(ROOT).parts)


def attribute(machine: Machine, path: PurePosixPath, name: str) -> Value:
    if name in _PARTS:
        return getattr(path, name)
    if name == "parents":
        return list(path.parents)
    if name in _PURE:
        function = getattr(PurePosixPath, name)
        return Native(lambda args, keywords: compute(function, [path, *args], keywords))
    if name in _METHODS:
        return Native(
            lambda args, keywords: _METHODS[name](machine, path, *args, *keywords.values())
        )
    return MISSING


def read_text(machine: Machine, path: Value, *options: Value) -> Value:
    is_usual = all(isinstance(each, str) and each.lower() in _USUAL_OPTIONS for each in options)
    file = real(machine, path) if is_usual else None
    try:
        if file and file.is_file() and file.stat().st_size <= MAX_TEXT:
            machine.budget.spend(file.stat().st_size // 1000)
            return file.read_text(encoding="utf-8")
    except (OSError, ValueError):
        pass
    return Unknown(f"the file {PurePosixPath(str(path)).name}" if file else "a file")


def open_file(machine: Machine, path: Value, *options: Value) -> Value:
    file = Record("io.TextIOWrapper", machine.place)
    texts = [read_text(machine, path, *options)]
    file.attributes["read"] = Native(
        lambda args, _: texts.pop() if texts and not args else Unknown("a file")
    )
    file.attributes["__enter__"] = Native(lambda args, keywords: file)
    return file


def children(machine: Machine, path: Value, pattern: Value = "*", *, deep: bool = False) -> Value:
    folder = real(machine, path)
    if folder is None or not isinstance(pattern, str):
        return Unknown("the files in a folder")
    deep, pattern = deep or pattern.startswith("**/"), pattern.removeprefix("**/")
    if "/" in pattern:
        return Unknown("the files in a folder")
    found = sorted(folder.rglob("*") if deep else folder.glob("*"))
    machine.budget.spend(len(found))
    paths = [virtual(machine, child) for child in found if "__pycache__" not in child.parts]
    return [p for p in paths if fnmatch.fnmatchcase(p.name, pattern) and locate(machine, p)]


def _test(check: Callable[[Path], bool]) -> Callable[..., Value]:
    def run(machine: Machine, path: Value, *_: Value) -> Value:
        found = real(machine, path)
        return check(found) if found else Unknown("whether a file exists")

    return run


def _names(machine: Machine, path: Value) -> Value:
    found = children(machine, path)
    return [child.name for child in found] if isinstance(found, list) else found


def _package_folder(machine: Machine, package: Value) -> Value:
    if isinstance(package, str):
        package = machine.importer.by_name(package)
    if not isinstance(package, Module):
        return Unknown(origin_of(package))
    return virtual(machine, package.folder or package.path.parent)


def _on_path(function: Callable[..., Value]) -> Callable[[Machine, list[Value], Names], Value]:
    return lambda machine, args, named: lift(
        lambda path: function(machine, path, *args[1:], *named.values()), args[0] if args else None
    )


_METHODS: dict[str, Callable[..., Value]] = {
    "resolve": lambda machine, path, *_: PurePosixPath(posixpath.normpath(path)),
    "absolute": lambda machine, path, *_: path,
    "exists": _test(Path.exists),
    "is_dir": _test(Path.is_dir),
    "is_file": _test(Path.is_file),
    "glob": children,
    "iterdir": children,
    "rglob": lambda machine, path, *pattern: children(machine, path, *pattern, deep=True),
    "open": open_file,
    "read_text": read_text,
}
FUNCTIONS = {
    "builtins.open": _on_path(open_file),
    "importlib.resources.files": _on_path(_package_folder),
    "os.listdir": _on_path(_names),
    "os.path.exists": _on_path(_test(Path.exists)),
    "os.path.isdir": _on_path(_test(Path.is_dir)),
    "os.path.isfile": _on_path(_test(Path.is_file)),
}
