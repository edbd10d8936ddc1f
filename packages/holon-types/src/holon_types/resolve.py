"""From dependencies to lock entries: fetch them all at once, and fall back on the lock."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import anyio

from holon_types import console
from holon_types.contract import Contract
from holon_types.dependency import (
    Command,
    Endpoint,
    Requirement,
    Source,
    default_alias,
    describe,
    settings_of,
)
from holon_types.errors import InputError, Unavailable, Unreachable
from holon_types.project.lock import Entry, Lock
from holon_types.project.secrets import without_echoes, without_secrets
from holon_types.sources import Fetched, Settings, fetch


@dataclass(frozen=True)
class Resolved:
    alias: str
    entry: Entry
    failure: Unavailable | None = None
    """Why the entry's contract is the lock's, or missing."""
    warnings: tuple[str, ...] = ()


def resolve(dependencies: Sequence[Requirement], lock: Lock, settings: Settings) -> list[Resolved]:
    """Raises `InputError` for the first dependency that neither its source nor the lock covers."""
    _check_distinct([(d.alias, d.source) for d in dependencies if d.alias])
    outcomes = anyio.run(_fetch_all, dependencies, lock, settings)
    resolved = [
        _fresh(dependency, outcome)
        if isinstance(outcome, Fetched)
        else _stale(dependency, outcome, lock)
        for dependency, outcome in zip(dependencies, outcomes, strict=True)
    ]
    _check_distinct([(r.alias, r.entry.source) for r in resolved])
    return resolved


def resolve_offline(dependencies: Sequence[Requirement], lock: Lock) -> list[Resolved]:
    resolved = []
    for dependency in dependencies:
        if (alias := locked_alias(dependency, lock)) is None:
            name = dependency.alias or describe(dependency.source)
            raise InputError(
                f"{name}: not in holon.lock as it is declared; run once without --offline"
            )
        resolved.append(Resolved(dependency.alias or alias, lock.entries[alias]))
    _check_distinct([(r.alias, r.entry.source) for r in resolved])
    return resolved


async def _fetch_all(
    dependencies: Sequence[Requirement], lock: Lock, settings: Settings
) -> list[Fetched | InputError]:
    outcomes: dict[int, Fetched | InputError] = {}

    async def run(index: int, dependency: Requirement) -> None:
        try:
            outcomes[index] = await fetch(
                _working_alias(dependency, lock), dependency.source, settings
            )
        except InputError as error:
            outcomes[index] = error
        finish(index)

    with console.progress([d.alias or describe(d.source) for d in dependencies]) as finish:
        async with anyio.create_task_group() as group:
            for index, dependency in enumerate(dependencies):
                group.start_soon(run, index, dependency)
    return [outcomes[index] for index in range(len(dependencies))]


def _fresh(dependency: Requirement, fetched: Fetched) -> Resolved:
    alias = dependency.alias or default_alias(fetched.contract.name, dependency.source)
    contract = _as_stored(fetched.contract, fetched.connection or dependency.source, alias)
    entry, warnings = _entry(alias, dependency.source, fetched.connection, contract)
    return Resolved(
        alias, replace(entry, release=fetched.release), None, (*fetched.warnings, *warnings)
    )


def _stale(dependency: Requirement, failure: InputError, lock: Lock) -> Resolved:
    alias, source = _working_alias(dependency, lock), dependency.source
    locked = lock.entries.get(locked_alias(dependency, lock) or "")
    if isinstance(failure, Unavailable) and locked and locked.contract:
        return Resolved(alias, locked, failure)
    if not isinstance(failure, Unavailable if dependency.is_optional else Unreachable):
        raise InputError(f"{dependency.alias}: {failure}" if dependency.alias else str(failure))
    # An alias that has moved to a server that is down keeps its contract.
    contract = lock.entries[alias].contract if dependency.alias in lock.entries else None
    connection = source if isinstance(source, Endpoint | Command) else None
    entry, warnings = _entry(alias, source, connection, contract)
    return Resolved(alias, entry, failure, warnings)


def _entry(
    alias: str, source: Source, connection: Source | None, contract: Contract | None
) -> tuple[Entry, tuple[str, ...]]:
    source, variables = without_secrets(source, alias)
    binding = None
    if connection:
        connection, variables = without_secrets(connection, alias)
        binding = settings_of(connection)
    warning = (
        f"a credential was kept out of the generated files; set {', '.join(variables)} to call it"
    )
    return Entry(source, contract, binding), (warning,) if variables else ()


def _as_stored(contract: Contract, source: Source, alias: str) -> Contract:
    """The contract as the lock will give it back, so that both generate the same module."""
    text = without_echoes(json.dumps(contract.to_json(), sort_keys=True), source, alias)
    # A bound such as 1e999 is read as infinity, which JSON can't hold.
    finite = {"Infinity": sys.float_info.max, "-Infinity": -sys.float_info.max}
    stored = json.loads(text, parse_constant=finite.get)
    return Contract.from_json(stored["contract"], stored["identity"]).in_order()


def locked_alias(dependency: Requirement, lock: Lock) -> str | None:
    """The lock's entry for this source, by preference the one with the same alias."""
    for alias in sorted(lock.entries, key=lambda alias: alias != dependency.alias):
        if lock.entries[alias].source == without_secrets(dependency.source, alias)[0]:
            return alias
    return None


def _working_alias(dependency: Requirement, lock: Lock) -> str:
    return (
        dependency.alias or locked_alias(dependency, lock) or default_alias(None, dependency.source)
    )


def _check_distinct(pairs: Sequence[tuple[str, Source]]) -> None:
    # Aliases that differ only in case or punctuation would share one <ALIAS>_MCP_URL.
    seen: dict[str, tuple[str, Source]] = {}
    for alias, source in pairs:
        key = alias.upper().replace("-", "_").replace(".", "_")
        if key in seen:
            other, other_source = seen[key]
            names = (
                f"the alias {alias!r}" if other == alias else f"the aliases {other!r} and {alias!r}"
            )
            raise InputError(
                f"{describe(other_source)} and {describe(source)} have {names}; "
                "give one another name, as in ALIAS=SERVER"
            )
        seen[key] = alias, source
