"""Which servers a command is about: those on its command line, or else the project's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from holon_types.errors import InputError
from holon_types.model.dependency import (
    PythonSource,
    Requirement,
    Source,
    parse_dependency,
    settings_of,
)
from holon_types.project.declared import project_dependencies
from holon_types.project.editors import config_dependencies
from holon_types.project.layout import Project
from holon_types.project.lock import Lock
from holon_types.servers.asking import locked_alias
from holon_types.servers.credentials import without_secrets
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

    def in_project(self, project: Project) -> Selection:
        project = replace(project, module_option=self.project.module_option)
        return replace(self, project=project, settings=replace(self.settings, root=project.root))

    def dependencies(self, lock: Lock, *, strict: bool = False) -> list[Requirement]:
        """Raises `InputError` if there is none."""
        if found := self.named(strict=strict) if self.names_servers else self.declared(lock):
            return found
        raise InputError("no dependency: name a server, as in `holon add ../orders`")

    def named(self, *, strict: bool = False) -> list[Requirement]:
        """Those of the command line."""
        root = self.project.root
        given = [parse_dependency(server, Path.cwd(), root) for server in self.servers]
        for config in self.configs:
            given += config_dependencies(config, root, strict=strict)
        return [replace(self._with_options(found), is_named=True) for found in given]

    def declared(self, lock: Lock) -> list[Requirement]:
        """Those of the project's files, or else of its lock."""
        return list(map(self._with_options, self._own(lock)))

    def beside_the_projects(self, named: Sequence[Requirement], lock: Lock) -> list[Requirement]:
        """Those of the command line, and the project's own that they don't stand for."""
        own = {found.alias: found for found in self._own(lock)}
        new = []
        for given in named:
            same = [o for o in own.values() if _is_same(given.source, o)]
            if same and given.alias in (None, same[0].alias):
                # A credential that is typed out again serves for this run.
                is_retyped = without_secrets(given.source, str(same[0].alias))[0] == same[0].source
                source = given.source if is_retyped else same[0].source
                given = self._with_options(replace(same[0], source=source, is_named=True))
            own.pop(given.alias, None)
            new.append(given)
        return [*own.values(), *new]

    def passing_choice(self, lock: Lock) -> str | None:
        """What of this command line the next run will undo, as the project's files decide then."""
        if not self.project.settings.get("requires"):
            return None
        declared = project_dependencies(self.project)
        as_declared = {each.alias for each in declared if locked_alias(each, lock) == each.alias}
        if self.names_servers and lock.entries.keys() != as_declared:
            return "the next run goes back to [tool.holon.requires]; `holon add` keeps a server"
        if any(self._with_options(each) != each for each in declared):
            return (
                "the next run reads the source again; to keep importing a server, declare it "
                'as { server = "PATH", import = true } in [tool.holon.requires]'
            )
        return None

    def _own(self, lock: Lock) -> list[Requirement]:
        return project_dependencies(self.project) or [
            Requirement(alias, entry.source, is_optional=entry.contract is None)
            for alias, entry in lock.entries.items()
        ]

    def _with_options(self, dependency: Requirement) -> Requirement:
        if not (self.import_sources and isinstance(dependency.source, PythonSource)):
            return dependency
        return replace(dependency, source=replace(dependency.source, imported=True))


def _is_same(named: Source, declared: Requirement) -> bool:
    """Whether the command line names a declared server, perhaps without its settings."""
    given, known = (
        settings_of(without_secrets(source, str(declared.alias))[0])
        for source in (named, declared.source)
    )
    keys = {*given, "args", "cwd"} - {"imported"}
    return all(given.get(key) == known.get(key) for key in keys)
