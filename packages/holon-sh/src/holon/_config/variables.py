"""Editors' variables as ours: a path where we know it, and `${VAR}` for what the user supplies."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from holon._config.files import InputError

_HOME = "${USERPROFILE}" if os.name == "nt" else "${HOME}"
# OpenCode writes `{env:NAME}` and `{file:PATH}`, with no `$`.
_VARIABLE = re.compile(
    r"(?:\$\{|\{(?=env:|file:))(?P<braced>[^{}]+)\}|\$(?P<bare>[A-Za-z_]\w*)", re.ASCII
)
_WORKSPACE = (
    *("workspaceFolder", "workspaceRoot", "cwd"),  # VS Code and Cursor.
    *("workspacePath", "CLAUDE_PROJECT_DIR"),
)
_FILES_FOLDER = ("extensionPath", "CLAUDE_PLUGIN_ROOT")
_EDITORS_STATE = re.compile(
    r"[A-Za-z]+:[^-=?+\d ].*|(file|relativeFile|selected)([A-Z]\w*)?|(line|column)Number|execPath"
)
# Always set, so an input called `path` or `user` would take their values and never its default.
_SYSTEM_VARIABLES = frozenset({
    "HOME", "HOSTNAME", "LANG", "LOGNAME", "PATH", "PWD", "SHELL", "TEMP", "TERM", "TMP", "TMPDIR",
    "USER", "USERNAME",
})  # fmt: skip


@dataclass(frozen=True)
class Variables:
    """What the variables in one file stand for."""

    workspace: Path
    files_folder: Path
    input_defaults: Mapping[str, str]
    takes_bare_names: bool
    """Whether `$VAR` is a variable too, as in Gemini CLI."""
    server_env: Mapping[str, str] = field(default_factory=dict)
    """The server's own `env`, from which a program such as mcp-remote fills in its arguments."""

    def text(self, text: str) -> str:
        """Raises `InputError` for a variable that only the editor can fill in."""
        return _VARIABLE.sub(self._replacement, text)

    def path(self, text: str) -> str:
        """As `text`, where `~` is the home folder."""
        return self.text(re.sub(r"^~(?=$|[/\\])", "${userHome}", text))

    def _replacement(self, found: re.Match[str]) -> str:
        if name := found["bare"]:
            # Gemini CLI leaves an unset one as it is, so `pa$word` is text.
            is_variable = self.takes_bare_names and (name.isupper() or name in os.environ)
            return f"${{{name}}}" if is_variable else found[0]
        name = found["braced"]
        if (
            name.partition(":-")[0] in _WORKSPACE
            or name == f"workspaceFolder:{self.workspace.name}"
        ):
            return self.workspace.as_posix()
        if name in _FILES_FOLDER:
            return self.files_folder.as_posix()
        match name.split(":", 1):
            case ["workspaceFolderBasename" | "workspaceRootFolderName"]:
                return self.workspace.name
            case ["userHome"]:
                return _HOME
            case ["/" | "pathSeparator"]:
                return os.sep
            case ["env", variable] if re.fullmatch(r"[A-Za-z_]\w*(:-.*)?", variable):
                return f"${{{variable}}}"
            case ["input", input_]:
                return self._input(input_)
        if _EDITORS_STATE.fullmatch(name):
            raise InputError(f"only the editor can fill in {found[0]}")
        if (value := self.server_env.get(name)) is not None:
            return _with_default(name, value)
        return found[0]

    def _input(self, input_: str) -> str:
        name = variable_name(input_)
        name = f"INPUT_{name}" if name in _SYSTEM_VARIABLES else name
        if (default := self.input_defaults.get(input_)) is None:
            return f"${{{name}}}"
        return _with_default(name, replace(self, input_defaults={}).text(default))


def variable_name(*parts: str) -> str:
    """An environment variable's name, made of these parts."""
    name = re.sub(r"[^A-Z0-9]+", "_", "_".join(parts).upper()).strip("_")
    return name if name[:1].isalpha() else f"_{name}"


def _with_default(name: str, default: str) -> str:
    """Variables don't nest, so a default that holds one stands alone."""
    return default if "}" in default else f"${{{name}:-{default}}}"
