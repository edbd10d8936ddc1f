"""The binding that a project declared: its variables, its env file and its folder."""

import os
import re
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from holon.client._errors import BindingError

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")


def expand_variables(app: str, declared: Any, expanded: list[str]) -> Any:
    """A declaration with each `${VAR}` replaced. The values used are added to `expanded`.

    Raises:
        BindingError: A variable is not set.
    """

    def look_up(match: re.Match[str]) -> str:
        name, default = match.groups()
        value = os.environ.get(name)
        if default is not None and not value:
            return default
        if value is None:
            raise BindingError(
                f"{app}: its declaration needs the variable {name}, which is not set"
            )
        expanded.append(value)
        return value

    def expand(value: Any) -> Any:
        if isinstance(value, str):
            return _VARIABLE.sub(look_up, value)
        if isinstance(value, Mapping):
            return {key: expand(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [expand(item) for item in value]
        return value

    return expand(declared)


def locate_command(app: str, declared: Mapping[str, Any], root: Path) -> dict[str, Any]:
    """A declared command with its folder worked out, and its `env_file` read into `env`.

    Raises:
        BindingError: The file can't be read.
    """
    base = root if is_checkout(root) else Path()
    binding = {**declared, "cwd": base / declared.get("cwd", "")}
    if env_file := binding.pop("env_file", None):
        binding["env"] = _read_env_file(app, base / env_file) | binding.get("env", {})
    return binding


@cache
def is_checkout(root: Path) -> bool:
    """Whether a generated module's root is its project, and not where its wheel was installed.

    Installed, the root is site-packages or the like; with a `src` layout, the folder above that.
    """
    root = Path(os.path.realpath(root))
    if os.path.exists(root / "holon.lock"):
        return True
    entries = (Path(os.path.realpath(entry)) for entry in sys.path)
    return not any(
        # A file on the path is a zip of packages.
        os.path.isfile(entry) or any(entry.glob("*.dist-info"))
        for entry in entries
        if root in (entry, entry.parent)
    )


def _read_env_file(app: str, path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        with path.open(encoding="utf-8-sig") as stream:
            values = dotenv_values(stream=stream, interpolate=False)
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise BindingError(f"{app}: can't read its env file {path}: {cause}") from None
    return {name: value for name, value in values.items() if value is not None}
