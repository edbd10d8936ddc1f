"""Which servers a command is about: those on its command line, or else the project's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from holon_types.dependency import PythonSource, Requirement, Source, parse_dependency, settings_of
from holon_types.errors import InputError
from holon_types.project.declared import project_dependencies
from holon_types.project.editors import config_dependencies
from holon_types.project.layout import Project
from holon_types.project.lock import Lock
from holon_types.sources import Settings


@dataclass(frozen=True)
class Selection:
    """The command line's say on which servers to read, and how."""

    project: Project
    settings: Settings
    servers: Sequence[str] = ()
    configs: Sequence[Path] = ()
    import_sources: bool = False

    @property
    def names_servers(self) -> bool:
        return bool(self.servers or self.configs)

    def dependencies(self, lock: Lock, *, strict: bool = False) -> list[Requirement]:
        """Raises `InputError` if there is none."""
        if found := self.named(strict=strict) if self.names_servers else self.declared(lock):
            return found
        raise InputError(
            "no dependency: name a server, as in `holon types generate ../orders`, "
            "or list some under [tool.holon.requires] in pyproject.toml"
        )

    def named(self, *, strict: bool = False) -> list[Requirement]:
        """Those of the command line."""
        root = self.project.root
        given = [parse_dependency(server, Path.cwd(), root) for server in self.servers]
        for config in self.configs:
            given += config_dependencies(config, root, strict=strict)
        return [replace(self._with_options(found), is_named=True) for found in given]

    def declared(self, lock: Lock) -> list[Requirement]:
        """Those of the project's files, or else of its lock."""
        found = project_dependencies(self.project) or [
            Requirement(alias, entry.source, is_optional=entry.contract is None)
            for alias, entry in lock.entries.items()
        ]
        return list(map(self._with_options, found))

    def beside_the_projects(self, named: Sequence[Requirement], lock: Lock) -> list[Requirement]:
        """Those of the command line, and the project's own that they don't stand for."""
        own = self.declared(lock)
        new = [n for n in named if n.alias or not any(_is_same(n.source, o.source) for o in own)]
        return [*(o for o in own if all(o.alias != n.alias for n in new)), *new]

    def passing_choice(self) -> str | None:
        """What of this command line the next run will undo, as the project's files decide then."""
        if "requires" not in self.project.settings:
            return None
        if self.names_servers:
            return "the next run goes back to [tool.holon.requires]; `holon add` keeps a server"
        declared = project_dependencies(self.project) if self.import_sources else []
        if any(self._with_options(each) != each for each in declared):
            return (
                "the next run reads the source again; to keep importing a server, declare it "
                'as { server = "PATH", import = true } in [tool.holon.requires]'
            )
        return None

    def _with_options(self, dependency: Requirement) -> Requirement:
        if not (self.import_sources and isinstance(dependency.source, PythonSource)):
            return dependency
        return replace(dependency, source=replace(dependency.source, imported=True))


def _is_same(named: Source, declared: Source) -> bool:
    """Whether the command line names a declared server, perhaps without its settings."""
    given = settings_of(named)
    more = settings_of(declared).keys() - given.keys()
    return "args" not in more and given.items() <= settings_of(declared).items()
