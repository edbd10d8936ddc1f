"""Whether a bare `pytest` could import the client. It leaves the project's root off the path."""

from __future__ import annotations

from pathlib import Path

from holon_types.commands.check.environment import Environment
from holon_types.files import read_text
from holon_types.project.layout import DEFAULT_MODULE, Project

_OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SHARED_FILES = ("tox.ini", "setup.cfg")


def omission(project: Project, environment: Environment) -> str | None:
    """A warning with the setting to add; None if the project's tests can import the client."""
    if project.module_name != DEFAULT_MODULE or environment.clients:
        return None
    files = [project.root / file for file in project.python_files()]
    tests = [file for file in files if file.match("test_*.py") or file.match("*_test.py")]
    conftests = [file for file in files if file.name == "conftest.py"]
    if not tests or project.source_root in map(_added_to_path, [*tests, *conftests]):
        return None
    folder = project.source_root.relative_to(project.root).as_posix()
    settings = project.table("tool", "pytest")
    found = [name for name in _OWN_FILES + _SHARED_FILES if (project.root / name).is_file()]
    texts = {name: read_text(project.root / name) for name in found}
    if "pythonpath" in str([settings, texts]):
        return None
    table = "tool.pytest" if settings.keys() - {"ini_options"} else "tool.pytest.ini_options"
    setting = f'pythonpath = ["{folder}"] under [{table}] in pyproject.toml'
    for name in reversed(found):
        if name in _OWN_FILES or ("pytest]" in texts[name] and not settings):
            value = f'["{folder}"]' if name.endswith(".toml") else folder
            setting = f"pythonpath = {value} in {name}"
    return f"a bare `pytest` can't import holon.apps; set {setting}"


def _added_to_path(file: Path) -> Path:
    """The folder that pytest puts on the path to import this file."""
    return next(folder for folder in file.parents if not (folder / "__init__.py").exists())
