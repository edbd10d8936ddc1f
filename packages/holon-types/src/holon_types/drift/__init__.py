"""`holon types diff`: the lock against the servers now. It writes nothing."""

from __future__ import annotations

from holon_types import console
from holon_types.drift.contracts import Change, compare
from holon_types.drift.impact import affected_lines
from holon_types.drift.report import Report
from holon_types.drift.schemas import Finding
from holon_types.errors import InputError
from holon_types.generate import Selection, explain
from holon_types.project.lock import Lock
from holon_types.resolve import locked_alias, resolve


def diff(selection: Selection) -> Report:
    """Raises `InputError` if there is no lock, or a server gives no contract to compare."""
    project = selection.project
    if not project.lock.exists():
        raise InputError("there is no holon.lock to compare with; run `holon types generate`")
    old = Lock.read(project.lock)
    dependencies = selection.dependencies(old)
    # With no server named, a dependency that is no longer declared is a change too.
    entries = dict(old.entries) if selection.servers or selection.configs else {}
    changes: list[Change] = []
    outcomes = resolve(dependencies, old, selection.settings)
    for dependency, resolved in zip(dependencies, outcomes, strict=True):
        now = resolved.entry.contract
        if resolved.failure or now is None:
            raise InputError(f"{resolved.alias}: {resolved.failure}")
        for warning in explain(resolved):
            console.warn(warning)
        # A server that has renamed itself is still the one in the lock.
        alias = dependency.alias or locked_alias(dependency, old) or resolved.alias
        entries[alias] = resolved.entry
        changes += compare(
            alias, old.entries[alias].contract if alias in old.entries else None, now
        )
    gone = Finding("breaking", "is no longer a dependency")
    changes += [Change(alias, "server", "", gone) for alias in old.entries if alias not in entries]
    new = Lock(entries, old.call_style)
    return Report(changes, affected_lines(project, old, new, changes))
