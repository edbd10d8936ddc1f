"""`holon types diff`: the lock against the servers now. It writes nothing."""

from __future__ import annotations

from holon_types import console
from holon_types.drift.contracts import Change, compare
from holon_types.drift.impact import affected_lines
from holon_types.drift.report import Report
from holon_types.errors import InputError
from holon_types.generate import Request, explain
from holon_types.project.lock import Lock
from holon_types.resolve import resolve


def diff(request: Request) -> Report:
    """Raises `InputError` if there is no lock, or a server gives no contract to compare."""
    project = request.project
    if not project.lock.exists():
        raise InputError("there is no holon.lock to compare with; run `holon types generate`")
    old = Lock.read(project.lock)
    entries = dict(old.entries)
    changes: list[Change] = []
    for resolved in resolve(request.dependencies(old), old, request.settings):
        alias, now = resolved.alias, resolved.entry.contract
        if resolved.failure or now is None:
            raise InputError(f"{alias}: {resolved.failure}")
        for warning in explain(resolved):
            console.warn(warning)
        entries[alias] = resolved.entry
        changes += compare(
            alias, old.entries[alias].contract if alias in old.entries else None, now
        )
    new = Lock(entries, old.call_style)
    return Report(changes, affected_lines(project, old, new, changes))
