"""What packaging files say about a server: its name, its scripts, its framework's release."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any

_FRAMEWORKS = ("mcp", "fastmcp")
_REQUIREMENT = re.compile(r"\s*([\w.-]+)\s*(?:\[[^\]]*\])?([^;#]*)")
_CEILING = re.compile(r"(===?|<=?)\s*(\d+(?:\.\d+)*)(\.\*)?")
_LATEST = 999


@dataclass(frozen=True)
class About:
    name: str | None = None
    version: str | None = None
    scripts: dict[str, str] = field(default_factory=dict)
    """Each command's `module:function`."""
    requirements: dict[str, str] = field(default_factory=dict)
    top_level: frozenset[str] = frozenset()
    """What an installed distribution put directly into site-packages."""


def normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def of_project(home: Path) -> About:
    settings = _toml(home / "pyproject.toml")
    project = _table(_table(settings, "tool"), "poetry") | _table(settings, "project")
    name, version, declared = (project.get(key) for key in ("name", "version", "dependencies"))
    if not isinstance(declared, list):
        declared = _text(home / "requirements.txt").splitlines()
    return About(
        name=normalized(name) if isinstance(name, str) else None,
        version=version if isinstance(version, str) else None,
        scripts={k: v for k, v in _table(project, "scripts").items() if isinstance(v, str)},
        requirements=_requirements(declared),
    )


def of_installed(site: Path, path: Path) -> About:
    """The distribution that installed a file or folder."""
    prefix = path.relative_to(site).as_posix() + ("/" if path.is_dir() else ",")
    folders = sorted(site.glob("*.dist-info"))
    for folder in folders:
        record = _text(folder / "RECORD").splitlines()
        if len(folders) == 1 or any(line.startswith(prefix) for line in record):
            distribution = PathDistribution(folder)
            scripts = distribution.entry_points.select(group="console_scripts")
            name, _, version = folder.stem.partition("-")
            return About(
                name=normalized(name),
                version=version,
                scripts={script.name: script.value for script in scripts},
                requirements=_requirements(distribution.requires or ()),
                top_level=frozenset(re.split("[/,]", line)[0] for line in record),
            )
    return About()


def site_of(environment: Path) -> Path | None:
    sites = [*environment.glob("lib/*/site-packages"), *environment.glob("Lib/site-packages")]
    return sites[0] if sites else None


def python_of(environment: Path) -> tuple[int, ...] | None:
    settings = _text(environment / "pyvenv.cfg")
    found = re.search(r"^version(?:_info)? *= *(\d+\.\d+.*)", settings, re.MULTILINE)
    return _release(found[1]) if found else None


def installed_releases(site: Path) -> dict[str, tuple[int, ...]]:
    return {
        name: _release(folder.stem.partition("-")[2])
        for name in _FRAMEWORKS
        for folder in site.glob(f"{name}-*.dist-info")
    }


def highest_releases(about: About) -> dict[str, tuple[int, ...]]:
    """The highest release of each framework that the requirements allow, if they limit it."""
    releases = {}
    for name in _FRAMEWORKS:
        if ceiling := _CEILING.search(about.requirements.get(name, "")):
            release = _release(ceiling[2])
            if ceiling[1] == "<":
                while len(release) > 1 and not release[-1]:
                    release = release[:-1]
                release = (*release[:-1], release[-1] - 1, _LATEST)
            releases[name] = (*release, _LATEST) if ceiling[3] else release
    return releases


def locked_releases(home: Path) -> dict[str, tuple[int, ...]]:
    releases: dict[str, tuple[int, ...]] = {}
    for lock in ("poetry.lock", "uv.lock"):
        pattern = r'^name = "(mcp|fastmcp)"\r?\nversion = "([^"]+)"'
        found = re.findall(pattern, _text(home / lock), re.MULTILINE)
        releases |= {name: _release(version) for name, version in found}
    return releases


def _requirements(lines: Iterable[object]) -> dict[str, str]:
    matches = (_REQUIREMENT.match(line) for line in lines if isinstance(line, str))
    return {normalized(match[1]): match[2] for match in matches if match}


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:3]))


def _text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError:
        return ""
    return data.decode(json.detect_encoding(data), "replace")


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_text(path))
    except tomllib.TOMLDecodeError:
        return {}


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    table = parent.get(key)
    return table if isinstance(table, dict) else {}
