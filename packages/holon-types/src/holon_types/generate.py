"""`holon types generate`: from what the user asked for to the lock and the module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast, get_args

from holon_types import console
from holon_types.codegen import HEADER, CallStyle, Learned, ServerSpec, render_module
from holon_types.dependency import PythonSource, Requirement, parse_dependency
from holon_types.errors import InputError
from holon_types.files import about, read_text, shown, write_text
from holon_types.project.declared import project_dependencies
from holon_types.project.editors import config_dependencies
from holon_types.project.layout import Project
from holon_types.project.learned import learned_path, read_learned
from holon_types.project.lock import Entry, Lock
from holon_types.resolve import Resolved, resolve, resolve_offline
from holon_types.sources import Settings, file

_NO_CONTRACT = "holon.lock has no contract for it"


@dataclass(frozen=True)
class Selection:
    """The command line's say on which servers to read, and how."""

    project: Project
    settings: Settings
    servers: Sequence[str] = ()
    configs: Sequence[Path] = ()
    import_sources: bool = False

    def dependencies(self, lock: Lock) -> list[Requirement]:
        root = self.project.root
        given = [parse_dependency(server, Path.cwd(), root) for server in self.servers]
        given += [found for config in self.configs for found in config_dependencies(config, root)]
        if not (self.servers or self.configs):
            locked = [Requirement(alias, entry.source) for alias, entry in lock.entries.items()]
            given = project_dependencies(self.project) or locked
        if not given:
            raise InputError(
                "no dependency: name a server, as in `holon types generate ../orders`, "
                "or list some under [tool.holon.requires] in pyproject.toml"
            )
        return [_imported(dependency) for dependency in given] if self.import_sources else given


@dataclass(frozen=True)
class Policy:
    call_style: str | None = None
    strict: bool = False
    locked: bool = False
    offline: bool = False


def generate(selection: Selection, policy: Policy) -> bool:
    """Write the lock and the module. False, with nothing written, if `--locked` is not met."""
    project = selection.project
    check_ours(project.module)
    old = Lock.read(project.lock)
    resolved = _resolve(selection.dependencies(old), old, selection, policy)
    entries = {r.alias: r.entry for r in resolved}
    dropped = [a for a, entry in old.entries.items() if a not in entries and entry.contract]
    _check_enough(resolved, dropped, strict=policy.strict)

    remembered = policy.call_style or (None if "call-style" in project.settings else old.call_style)
    new = Lock(entries, remembered)
    if policy.locked and (changed := _changes(old, new)):
        console.error(f"holon.lock would change ({', '.join(changed)}); see `holon types diff`")
        return False
    text, warnings = render(project, new)
    for warning in [*(line for r in resolved for line in explain(r)), *warnings]:
        console.warn(warning)
    if dropped:
        console.note(f"no longer generated: {', '.join(dropped)}")
    write_text(project.module, text)
    if not policy.locked:
        write_text(project.lock, new.text())
    console.say(f"Generated {shown(project.module)}: {_summary(entries)}")
    return True


def contract_text(selection: Selection, policy: Policy, server: str) -> str:
    """One server's contract file. `server` may also be the alias of a dependency."""
    if selection.servers or selection.configs:
        raise InputError("--contract takes one server, and no others")
    lock = Lock.read(selection.project.lock)
    if server in lock.entries or server in selection.project.table("tool", "holon", "requires"):
        chosen = [d for d in selection.dependencies(lock) if d.alias == server]
    else:
        chosen = []
    chosen = chosen or replace(selection, servers=[server]).dependencies(lock)
    [resolved] = _resolve(chosen[:1], lock, selection, policy)
    if resolved.failure or resolved.entry.contract is None:
        raise InputError(f"{resolved.alias}: {resolved.failure or _NO_CONTRACT}")
    _check_enough([resolved], [], strict=policy.strict)
    for warning in explain(replace(resolved, warnings=())):
        console.warn(warning)
    return file.text(resolved.entry.contract)


def render(project: Project, lock: Lock) -> tuple[str, list[str]]:
    """The module for this lock, and the warnings about it."""
    apps, notices = [], []
    for alias, entry in lock.entries.items():
        learned = {}
        for tool in entry.contract.tools if entry.contract else ():
            path = learned_path(alias, tool.name)
            if len(Path(path).name) > 255 or not (project.root / path).is_file():
                continue
            if tool.output_schema is None:
                learned[tool.name] = Learned(path, read_learned(project.root / path))
            else:
                notices.append(
                    f"{alias}.{tool.name}: the server now publishes an output schema, "
                    f"which is used; {path} can be deleted"
                )
        apps.append(ServerSpec(alias, entry.contract, entry.binding, learned))
    depth = len(project.module.relative_to(project.root).parts) - 1
    text, warnings = render_module(apps, call_style(project, lock), depth)
    return text, notices + warnings


def call_style(project: Project, lock: Lock) -> CallStyle:
    style = lock.call_style or project.settings.get("call-style", "keywords")
    if style not in get_args(CallStyle):
        raise InputError(f'call-style must be "keywords" or "mapping", not {style!r}')
    return cast(CallStyle, style)


def explain(resolved: Resolved) -> list[str]:
    """The warnings that a dependency's entry comes with."""
    contract, source = resolved.entry.contract, resolved.entry.source
    lines = list(resolved.warnings)
    if contract is None:
        cause = resolved.failure or _NO_CONTRACT
        lines.append(f"{cause}; it gets only an untyped call_tool")
    elif resolved.failure:
        lines.append(f"{resolved.failure}; using its contract from holon.lock")
    if contract and contract.gaps:
        remedy = "; --import reads it exactly" if isinstance(source, PythonSource) else ""
        lines += [*contract.gaps, f"this contract is partial{remedy}"]
    return [f"{resolved.alias}: {line}" for line in lines]


def _resolve(
    dependencies: Sequence[Requirement], lock: Lock, selection: Selection, policy: Policy
) -> list[Resolved]:
    if policy.offline:
        return resolve_offline(dependencies, lock)
    return resolve(dependencies, lock, selection.settings)


def _imported(dependency: Requirement) -> Requirement:
    if not isinstance(dependency.source, PythonSource):
        return dependency
    return replace(dependency, source=replace(dependency.source, imported=True))


def check_ours(module: Path) -> None:
    """Raises `InputError` if writing the module would replace a file of the user's."""
    if module.exists() and not read_text(module).startswith(HEADER):
        with about(module):
            raise InputError("this file was not generated by holon, so it stays; move it away")


def _check_enough(resolved: Sequence[Resolved], dropped: Sequence[str], *, strict: bool) -> None:
    for r in resolved:
        is_unknown = r.entry.contract is None
        cause = r.failure or _NO_CONTRACT
        if strict and (r.failure or is_unknown):
            raise InputError(f"{r.alias}: {cause}")
        if strict and r.entry.contract and r.entry.contract.gaps:
            raise InputError(f"{r.alias}: the contract is partial: {r.entry.contract.gaps[0]}")
        if is_unknown and dropped:  # Likely a mistyped address, which must not cost a good client.
            raise InputError(f"{r.alias}: {cause}; keeping the client of {', '.join(dropped)}")


def _changes(old: Lock, new: Lock) -> list[str]:
    aliases = sorted({*old.entries, *new.entries})
    changed = [alias for alias in aliases if old.entries.get(alias) != new.entries.get(alias)]
    return changed + (["call-style"] if old.call_style != new.call_style else [])


def _summary(entries: Mapping[str, Entry]) -> str:
    return ", ".join(
        f"{alias} ({console.count(len(e.contract.tools), 'tool') if e.contract else 'untyped'})"
        for alias, e in sorted(entries.items())
    )
