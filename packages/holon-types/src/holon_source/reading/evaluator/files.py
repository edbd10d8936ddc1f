"""Paths, and reading the files that a server ships with.

The source sees its own tree at a made-up root and nothing else, so no path of this machine and no
file from outside can end up in a contract.
"""

from __future__ import annotations

import fnmatch
import posixpath
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from .budget import MAX_TEXT
from .data import compute, lift
from .objects import Module, Native, Record
from .unknowns import Unknown, origin_of
from .values import MISSING, Value

if TYPE_CHECKING:
    from .machine import Machine

ROOT = PurePosixPath("/source")
_PARTS = {"name", "parent", "parents", "parts", "stem", "suffix"}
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
        return list(path.parents) if name == "parents" else getattr(path, name)
    if name in _PURE:
        return Native(partial(compute, getattr(PurePosixPath, name), path))
    return Native(partial(_METHODS[name], machine, path)) if name in _METHODS else MISSING


def read_text(machine: Machine, path: Value, *options: Value, **named: Value) -> Value:
    given = {each.lower() if isinstance(each, str) else "" for each in (*options, *named.values())}
    file = real(machine, path) if given <= _USUAL_OPTIONS else None
    try:
        if file and file.is_file() and file.stat().st_size <= MAX_TEXT:
            machine.budget.spend(file.stat().st_size // 1000)
            return file.read_text(encoding="utf-8")
    except (OSError, ValueError):
        pass
    return Unknown(f"the file {PurePosixPath(str(path)).name}" if file else "a file")


def open_file(machine: Machine, path: Value, *options: Value, **named: Value) -> Value:
    file = Record("io.TextIOWrapper", machine.place)
    texts = [read_text(machine, path, *options, **named)]
    file.attributes["read"] = Native(lambda: texts.pop() if texts else Unknown("a file"))
    file.attributes["__enter__"] = Native(lambda: file)
    return file


def children(machine: Machine, path: Value, pattern: Value = "*", *, deep: bool = False) -> Value:
    folder = real(machine, path)
    if folder is None or not isinstance(pattern, str) or "/" in pattern.removeprefix("**/"):
        return Unknown("the files in a folder")
    deep, pattern = deep or pattern.startswith("**/"), pattern.removeprefix("**/")
    found = sorted(folder.rglob("*") if deep else folder.glob("*"))
    machine.budget.spend(len(found))
    paths = [virtual(machine, child) for child in found if "__pycache__" not in child.parts]
    return [p for p in paths if fnmatch.fnmatchcase(p.name, pattern) and locate(machine, p)]


def _test(check: Callable[[Path], bool], machine: Machine, path: Value) -> Value:
    found = real(machine, path)
    return check(found) if found else Unknown("whether a file exists")


def _names(machine: Machine, path: Value) -> Value:
    found = children(machine, path)
    return [child.name for child in found] if isinstance(found, list) else found


def _package_folder(machine: Machine, package: Value) -> Value:
    if isinstance(package, str):
        package = machine.importer.by_name(package)
    if not isinstance(package, Module):
        return Unknown(origin_of(package))
    return virtual(machine, package.folder or package.path.parent)


def _on_path(function: Value, machine: Machine, path: Value, *args: Value, **named: Value) -> Value:
    return lift(lambda each: function(machine, each, *args, **named), path)


_METHODS: dict[str, Callable[..., Value]] = {
    "resolve": lambda machine, path, strict=False: PurePosixPath(posixpath.normpath(path)),
    "absolute": lambda machine, path: path,
    **{name: partial(_test, getattr(Path, name)) for name in ("exists", "is_dir", "is_file")},
    "glob": children,
    "iterdir": children,
    "rglob": partial(children, deep=True),
    "open": open_file,
    "read_text": read_text,
}
_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "builtins.open": open_file,
    "importlib.resources.files": _package_folder,
    "os.listdir": _names,
    **{f"os.path.{n.replace('_', '')}": _METHODS[n] for n in ("exists", "is_dir", "is_file")},
}
FUNCTIONS = {name: partial(_on_path, function) for name, function in _FUNCTIONS.items()}
