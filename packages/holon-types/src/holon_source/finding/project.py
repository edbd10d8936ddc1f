"""Where a server's source lies: which modules are its own, and what surrounds them."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from . import metadata

_SITES = ("site-packages", "dist-packages")
_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
_NEVER_OWN = {"fastmcp", "mcp", "pydantic", *sys.stdlib_module_names}
_MAX_CLIMB = 6


class Project:
    """The surroundings of `start`, a file or a folder. Messages name files relative to `folder`."""

    def __init__(self, start: Path, folder: Path) -> None:
        self.folder, self._start = folder, start
        self._found: dict[object, Path | None] = {}
        self._listings: dict[Path, list[str]] = {}
        self._here = start if start.is_dir() else start.parent
        upward = [self._here, *self._here.parents][:_MAX_CLIMB]
        self.site = next((path for path in upward if _holds_installs(path)), None)
        self.home = self.site or next(
            (path for path in upward if any((path / name).is_file() for name in _MARKERS)), None
        )
        self._outermost = self._here
        for path in upward:
            if path == self.site or not (path / "__init__.py").is_file():
                break
            self._outermost = path
        is_package = (self._outermost / "__init__.py").is_file() and self._outermost != self.site
        self._root = self._outermost.parent if is_package else self._here
        self.top = min(self._root, self.home or self._outermost.parent, key=lambda p: len(p.parts))

    @cached_property
    def about(self) -> metadata.About:
        if self.site:
            return metadata.of_installed(self.site, self._start)
        if self.home and not self.is_led_astray(self.home / "pyproject.toml"):
            return metadata.of_project(self.home)
        return metadata.About()

    @cached_property
    def roots(self) -> list[Path]:
        """The folders that its absolute imports start from."""
        homes = [self.home / "src", self.home] if self.home else []
        is_installed = self.site and self._root != self._here
        ordered = [*homes, self._root] if is_installed else [self._root, *homes]
        return [root for root in dict.fromkeys(ordered) if root.is_dir()]

    @cached_property
    def environment(self) -> Path | None:
        """The virtual environment that holds it, or that its project keeps."""
        if self.site:
            candidates = list(self.site.parents)[:3]
        else:
            upward = [self._here, *self._here.parents][:_MAX_CLIMB]
            reach = [p for p in upward if p.is_relative_to(self.top) or (p / "uv.lock").is_file()]
            candidates = [path / name for path in reach for name in (".venv", "venv")]
        return next((path for path in candidates if (path / "pyvenv.cfg").is_file()), None)

    @cached_property
    def python(self) -> tuple[int, ...] | None:
        """The release of Python that it runs on, where it has an environment."""
        return metadata.python_of(self.environment) if self.environment else None

    def lacks(self, name: str) -> bool:
        """Whether a name belongs to the generation of the SDK that it does not run on."""
        release = self.releases.get("mcp")
        newer = name.startswith(("mcp.server.mcpserver", "mcp.server.MCPServer", "mcp_types"))
        older = name.startswith(("mcp.server.fastmcp", "mcp.server.FastMCP"))
        return release is not None and (newer if release < (2,) else older)

    def version_of(self, distribution: str) -> str | None:
        is_own = metadata.normalized(distribution) == self.about.name
        return self.about.version if is_own else None

    def find(self, name: str, extra_roots: Sequence[Path] = ()) -> Path | None:
        """A top-level module or package of its own."""
        key = (name, *extra_roots)
        if key not in self._found:
            self._found[key] = None if name in _NEVER_OWN else self._search(name, extra_roots)
        return self._found[key]

    def _search(self, name: str, extra_roots: Sequence[Path]) -> Path | None:
        namesakes = [p.parent for p in (self._here, *self._here.parents) if p.name == name]
        roots = [*extra_roots, *self.roots, *(p for p in namesakes if p.is_relative_to(self.top))]
        # A file in a package may be run as a script, and then sees its neighbours.
        if not self.site and metadata.normalized(name) not in self.about.requirements:
            roots.append(self._here)
        found = (self.child(root, name) for root in roots)
        return next((path for path in found if path and (not self.site or self.owns(path))), None)

    def child(self, folder: Path, name: str) -> Path | None:
        """A package's module or subpackage."""
        if not name.replace("-", "_").isidentifier() or len(name) > 200 or not folder.is_dir():
            return None
        # Listing the folder keeps `Server` from finding server.py where case is ignored.
        if (listed := self._listings.get(folder)) is None:
            listed = self._listings[folder] = os.listdir(folder)
        package = folder / name
        if name in listed and (package / "__init__.py").is_file():
            return package
        if f"{name}.py" in listed and (folder / f"{name}.py").is_file():
            return folder / f"{name}.py"
        patterns = ("*.py", "*/*.py", "*/*/*.py") if name in listed else ()
        return package if any(any(package.glob(pattern)) for pattern in patterns) else None

    def owns(self, path: Path) -> bool:
        if self.site:
            parts = path.relative_to(self.site).parts if path.is_relative_to(self.site) else ()
            own = {*self.about.top_level, *self._start.relative_to(self.site).parts[:1]}
            return bool(parts) and parts[0] in own
        return path.is_relative_to(self.home or self._outermost)

    def is_led_astray(self, path: Path) -> bool:
        """Whether a symbolic link takes a path out of the project, or to something hidden."""
        target = Path(os.path.realpath(path))
        if target == path:
            return False
        if not self.owns(target):
            return True
        return any(part.startswith(".") for part in target.relative_to(self.top).parts)

    def is_package(self, folder: Path) -> bool:
        is_inside = folder != self.top and folder.is_relative_to(self.top)
        return is_inside and (folder / "__init__.py").is_file()

    def module_name(self, path: Path) -> str:
        root = next((root for root in self.roots if root in path.parents), self.top)
        return ".".join(path.relative_to(root).parts).removesuffix(".py").removesuffix(".__init__")

    def label(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.folder)).as_posix()

    @cached_property
    def releases(self) -> dict[str, tuple[int, ...]]:
        """Those of mcp and fastmcp that it runs on, where anything says."""
        site = self.site or (self.environment and metadata.site_of(self.environment))
        installed = metadata.installed_releases(site) if site else {}
        releases = metadata.highest_releases(self.about)
        releases |= {name: min(it, releases.get(name, it)) for name, it in installed.items()}
        return releases | (metadata.locked_releases(self.home) if self.home else {})


def _holds_installs(folder: Path) -> bool:
    is_project = (folder / "pyproject.toml").is_file()
    return folder.name in _SITES or (not is_project and any(folder.glob("*.dist-info/RECORD")))
