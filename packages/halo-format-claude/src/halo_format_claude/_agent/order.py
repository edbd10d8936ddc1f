"""Running after the user's own hooks.

The CLI calls an event's hooks all at once, in the order given, and keeps the rewrite of whichever
ends last. Left to race, Halo would undo a hook that redacts a result. So the user's callbacks are
watched, and Halo's hook, listed last, waits for them and works on what they made.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any

import anyio
import anyio.lowlevel
from anyio import to_thread
from claude_agent_sdk import HookCallback, HookContext, HookMatcher

from halo_format_claude._events.saved import Event


@dataclasses.dataclass
class _Calls:
    ends: list[anyio.Event] = dataclasses.field(default_factory=list)
    outputs: list[Any] = dataclasses.field(default_factory=list)


class EarlierHooks:
    """The user's hooks for one event.

    `applies` says for which events Halo's hook will call `outputs`. For those, the user's hooks
    are shown what `prepare` makes of the event.
    """

    def __init__(
        self, applies: Callable[[Event], bool], prepare: Callable[[Event], Event] = dict
    ) -> None:
        self._applies = applies
        self._prepare = prepare
        self._calls: dict[str | None, _Calls] = {}

    def watch(self, matchers: Iterable[HookMatcher]) -> list[HookMatcher]:
        return [
            dataclasses.replace(matcher, hooks=[Watched(hook, self) for hook in matcher.hooks])
            for matcher in matchers
        ]

    async def outputs(self, tool_use_id: str | None) -> list[dict[str, Any]] | None:
        """Their `hookSpecificOutput`s, in the order they ended; None if one of them failed."""
        # Trio starts the tasks of one batch in any order.
        await anyio.lowlevel.checkpoint()
        calls = self._calls.pop(tool_use_id, _Calls())
        for end in calls.ends:
            await end.wait()
        if len(calls.outputs) < len(calls.ends):
            return None
        return [(output or {}).get("hookSpecificOutput") or {} for output in calls.outputs]

    async def call(
        self, hook: HookCallback, event: Any, tool_use_id: str | None, context: HookContext
    ) -> Any:
        if not self._applies(event):
            return await hook(event, tool_use_id, context)
        calls, end = self._calls.setdefault(tool_use_id, _Calls()), anyio.Event()
        calls.ends.append(end)
        try:
            event = await to_thread.run_sync(self._prepare, event)
            output = await hook(event, tool_use_id, context)
            calls.outputs.append(output)
            return output
        finally:
            end.set()


class Watched:
    """A user's callback. It equals that callback, so lists of hooks still contain it."""

    def __init__(self, hook: HookCallback, earlier: EarlierHooks) -> None:
        functools.update_wrapper(self, hook, updated=())
        self.hook = hook
        self._earlier = earlier

    async def __call__(self, event: Any, tool_use_id: str | None, context: HookContext) -> Any:
        return await self._earlier.call(self.hook, event, tool_use_id, context)

    def __eq__(self, other: object) -> bool:
        return bool(self.hook == (other.hook if isinstance(other, Watched) else other))

    def __hash__(self) -> int:
        return hash(self.hook)
