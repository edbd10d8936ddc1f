"""The binding that a project declared: its variables, its files and its folder."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from io import StringIO
from pathlib import Path
from typing import Any

from holon._config.editors import EditorConfig
from holon._config.files import InputError, about, read_text
from holon._schema.spelling import variable_prefix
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


def configured(app: str, declared: Mapping[str, Any], root: Path) -> dict[str, Any]:
    """A declaration that names an `entry` of an editor's `config`, as that file has it now.

    Raises:
        BindingError: The file or the entry is missing or malformed.
    """
    own = dict(declared)
    base = root if is_checkout(root) else Path.cwd()
    file, name = base / os.path.expanduser(own.pop("config")), own.pop("entry")
    try:
        with about(file):
            status = file.stat()
        config = _editor_config(file, base, (status.st_mtime_ns, status.st_size))
        with about(file):
            return config.declaration(name) | own
    except InputError as error:
        raise BindingError(
            f"{app}: {error}; put its entry {name!r} there, set {variable_prefix(app)}_MCP_URL, "
            f"or pass a binding to create_apps({{{app!r}: {{'command': ...}}}})"
        ) from None


def private_values(app: str, declared: Mapping[str, Any], root: Path) -> list[tuple[str, str]]:
    """What a declaration takes from variables and from files, each after its name or its flag."""
    values: list[tuple[str, str]] = []
    with suppress(BindingError):  # Then the server was not started with them.
        written = configured(app, declared, root) if "config" in declared else declared
        names = [name for name, _ in _VARIABLE.findall(str(written))]
        values += [(name, os.environ[name]) for name in names if name in os.environ]
        binding = expand_variables(app, written, [])
        values += [pair for pair in _settings(binding) if pair not in _settings(declared)]
        if env_file := binding.get("env_file"):
            values += _read_env_file(app, root / env_file).items()
    return values


def _settings(binding: Mapping[str, Any]) -> list[tuple[str, str]]:
    args = binding.get("args", [])
    flags = [word if word.startswith("-") and "=" not in word else "" for word in ("", *args)]
    return [
        ("", binding.get("endpoint", "")),
        *zip(flags, args, strict=False),
        *binding.get("env", {}).items(),
        *binding.get("headers", {}).items(),
    ]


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


@lru_cache(maxsize=16)
def _editor_config(file: Path, root: Path, revision: object) -> EditorConfig:
    """Every call looks its binding up, so a file is parsed only when it has changed."""
    return EditorConfig(file, root)


def _read_env_file(app: str, path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        values = dotenv_values(stream=StringIO(read_text(path)), interpolate=False)
    except InputError as error:
        raise BindingError(f"{app}: can't read its env file {error}") from None
    return {name: value for name, value in values.items() if value is not None}
