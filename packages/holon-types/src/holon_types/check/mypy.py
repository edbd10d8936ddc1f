"""Running mypy over a project, with the project's settings and the flags that `holon` needs."""

from __future__ import annotations

import configparser
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from holon_types.check.environment import Environment
from holon_types.errors import InputError
from holon_types.files import read_text, shown
from holon_types.project.layout import Project

_ERROR = re.compile(r"^(.+?\.pyi?):(\d+)(?::\d+)*: error: (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Error:
    file: str
    line: int
    message: str


@dataclass(frozen=True)
class Report:
    passed: bool
    text: str
    errors: tuple[Error, ...]


def run(
    project: Project,
    environment: Environment,
    *,
    paths: Sequence[Path] = (),
    colour: bool = False,
    flags: Sequence[str] = (),
    search_first: Sequence[Path] = (),
) -> Report:
    """Raises `InputError` if mypy could not run at all."""
    if environment.has_mypy:
        command = [environment.python, "-m", "mypy"]
    else:
        command = [sys.executable, "-m", "mypy", "--python-executable", environment.python]
    search = [*map(str, search_first), *([] if project.source_root == project.root else ["src"])]
    env = {**os.environ, "PYTHONIOENCODING": "utf-8", "PYTHONSAFEPATH": "1"}
    env["MYPYPATH"] = os.pathsep.join(filter(None, [*search, os.environ.get("MYPYPATH")]))
    if colour:
        env["MYPY_FORCE_COLOR"] = "1"
    done = subprocess.run(
        [*command, *flags, *_arguments(project, paths)],
        cwd=project.root,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    plain = click.unstyle(done.stdout).replace("\x1b(B", "")
    errors = [Error(Path(f).as_posix(), int(n), text) for f, n, text in _ERROR.findall(plain)]
    if done.returncode and not errors:
        raise InputError(f"mypy could not check the project: {plain.strip()}")
    return Report(done.returncode == 0, done.stdout, tuple(errors))


def _arguments(project: Project, paths: Sequence[Path]) -> list[str]:
    settings = _configured(project)
    # Without these, the generated module is found twice: as `apps` and as `holon.apps`.
    arguments = ["--explicit-package-bases", "--namespace-packages"]
    if "check_untyped_defs" not in settings:
        arguments.append("--check-untyped-defs")  # Else a call in a bare `def main():` passes.
    if paths or settings.isdisjoint({"files", "packages", "modules"}):
        arguments += [f"--exclude=^{re.escape(name)}/" for name in project.foreign_folders()]
        arguments += ["--", *([os.path.relpath(path, project.root) for path in paths] or ["."])]
    return arguments


def _configured(project: Project) -> set[str]:
    """The names of the project's global mypy settings, from the file that mypy would pick."""
    for name in ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"):
        if name == "pyproject.toml":
            if table := project.table("tool", "mypy"):
                return set(table)
        elif (file := project.root / name).is_file():
            parser = configparser.RawConfigParser()
            try:
                parser.read_string(read_text(file))
            except configparser.Error as error:
                raise InputError(f"{shown(file)}: {error.message}") from error
            if parser.has_section("mypy"):
                return set(parser["mypy"])
    return set()
