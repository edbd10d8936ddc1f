"""`holon add` and `holon remove`: change what the project declares, and generate.

As in uv, the other dependencies keep what the lock has for them, and are not contacted.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from holon.tooling import hint
from holon_types import console
from holon_types.dependency import Source
from holon_types.errors import InputError
from holon_types.fetching import locked_alias
from holon_types.files import write_text
from holon_types.generate import check_ours, explain, render, summary
from holon_types.project.declared import project_dependencies
from holon_types.project.editing import edited
from holon_types.project.layout import Project
from holon_types.project.lock import Lock
from holon_types.resolve import check_distinct, resolve
from holon_types.secrets import check_storable
from holon_types.selection import Selection


def add(selection: Selection) -> None:
    """Declare the command line's servers. If one can't be read, nothing changes."""
    project = selection.project
    check_ours(project)
    lock = Lock.read(project.lock)
    named = selection.named()
    for dependency in named:
        check_storable(dependency.source)
    wanted = selection.beside_the_projects(named, lock)
    kept = [d for d in wanted if not d.is_named and d.alias and locked_alias(d, lock) == d.alias]
    entries = {str(found.alias): lock.entries[str(found.alias)] for found in kept}
    asked = [found for found in wanted if found not in kept]
    warnings = []
    resolved = resolve(asked, lock, selection.settings)
    for dependency, outcome in zip(asked, resolved, strict=True):
        is_needed = dependency.is_named and not dependency.is_optional
        if outcome.failure and (outcome.is_fatal or is_needed):
            raise outcome.failure
        warnings += explain(outcome, selection.settings)
    sources = [(alias, entry.source) for alias, entry in entries.items()]
    check_distinct([*sources, *((r.alias, r.entry.source) for r in resolved)])
    entries |= {r.alias: r.entry for r in resolved}

    # What only the lock had is declared too, or the next run would drop it.
    declared = {str(found.alias): found.source for found in project_dependencies(project)}
    changes = {a: entry.source for a, entry in entries.items() if entry.source != declared.get(a)}
    for alias in declared.keys() & changes.keys():
        if not isinstance(project.table("tool", "holon", "requires").get(alias), str):
            raise InputError(f"{alias} is declared with other settings; edit or remove it first")
    for warning in warnings:
        console.warn(warning)
    _write(project, changes, replace(lock, entries=entries))


def remove(project: Project, aliases: Sequence[str]) -> None:
    """Take dependencies out of the project. Their learned schemas stay."""
    check_ours(project)
    lock = Lock.read(project.lock)
    required = project.table("tool", "holon", "requires")
    declared = [str(found.alias) for found in project_dependencies(project)]
    for alias in aliases:
        if alias in declared and alias not in required:
            raise InputError(f"{alias} is declared in server.json; remove it there")
        if alias not in declared and alias not in lock.entries:
            known = [*declared, *lock.entries]
            raise InputError(f"there is no dependency {alias!r}{hint(alias, known)}")
    entries = {alias: entry for alias, entry in lock.entries.items() if alias not in aliases}
    _write(project, dict.fromkeys(required.keys() & aliases), replace(lock, entries=entries))


def _write(project: Project, changes: Mapping[str, Source | None], lock: Lock) -> None:
    module, warnings = render(project, lock)
    if changes:
        write_text(project.root / "pyproject.toml", edited(project, changes))
    write_text(project.module, module)
    write_text(project.lock, lock.text())
    for warning in warnings:
        console.warn(warning)
    console.say(summary(project, lock))
