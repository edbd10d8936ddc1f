"""`halo-claude serve`: the plugin's MCP server, and its answer to each hook event."""

import contextlib
import json
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Any

from halo_format import SQLiteStore, Store
from halo_format.hosts import Gate, as_result
from halo_format.tooling import (
    SHARED_SESSION,
    KeyedSession,
    Retention,
    Upkeep,
    as_text,
    shared_store,
)
from halo_format.tooling import serve as serve_tools
from halo_format_claude._events.encoder import (
    SWITCH,
    Encoder,
    answer,
    is_excluded,
    is_mcp,
    is_refused_read,
    may_match,
    replacing,
)
from halo_format_claude._events.saved import Event, shown_size
from halo_format_claude._plugin.commands import Commands
from halo_format_claude._plugin.folder import FETCH, HOOK_TOOL, Settings, read_settings
from halo_format_claude._plugin.other_hooks import other_hooks
from halo_format_claude._plugin.settings import ClaudeSettings
from halo_format_claude._plugin.transcript import Transcripts

logger = logging.getLogger("halo_format")

_SHOWN_OF_A_FAILURE = 10_000


def serve(folder: Path) -> None:
    """Raises HaloError."""
    if os.environ.get(SWITCH) == "off":
        return serve_tools(None, {HOOK_TOOL: lambda event: "{}"})
    for number in (signal.SIGINT, signal.SIGTERM):
        # Claude Code ends a server with these, and its pipes must go with it.
        signal.signal(number, lambda *_: sys.exit())
    settings = read_settings(folder)
    upkeep = Upkeep(lambda: shared_store(settings.store), SHARED_SESSION, Retention())
    with shared_store(settings.store) as store, upkeep:
        if isinstance(store, SQLiteStore):
            # After a power cut the model is told to call the tool again, and no key is reused.
            store.defer_sync()
        with contextlib.closing(_Hooks(store, settings)) as hooks:
            serve_tools(Gate(KeyedSession(store, SHARED_SESSION)), {HOOK_TOOL: hooks.reply})


class _Hooks:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        project = Path(os.environ.get("CLAUDE_PROJECT_DIR", "")).absolute()
        self._claude = ClaudeSettings.of_parent(project)
        self._transcripts = Transcripts()
        self._commands = Commands(Path(settings.pipes), self._map_of_failure)

    def close(self) -> None:
        self._commands.close()

    def reply(self, fields: dict[str, Any]) -> str:
        """With an empty object, Claude Code goes on as if there were no hook."""
        try:
            return json.dumps(self._reply(_event(fields)))
        except Exception:
            logger.exception("Halo could not answer a hook event")
            return "{}"

    def _reply(self, event: Event) -> dict[str, Any]:
        name = event["hook_event_name"]
        if name == "PreToolUse":
            if event["tool_name"] == FETCH:
                return answer(name, permissionDecision="allow")
            self._commands.begin(event)
            return {}
        self._commands.end(event)
        encoder = self._encoder(event)
        if name == "PostToolUseFailure":
            is_wanted = is_refused_read(event) and self._may_store(event, is_large=True)
            return encoder.after_failure(event) if is_wanted else {}
        response = event["tool_response"]
        is_cut = shown_size(event, response) is not None
        least = encoder.gate.threshold if is_mcp(event) else encoder.gate.text_threshold
        is_large = is_cut or len(as_text(response).encode()) >= least
        session, call = encoder.gate.session, (event["tool_name"], event["tool_input"])
        is_page = is_mcp(event) and session.continues_listing(*call)
        if (is_large or is_page) and self._may_store(event, is_large=is_large):
            return replacing(encoder.output_with_map(event))
        return {}

    def _map_of_failure(self, calls: list[Event], output: str) -> str | None:
        if not all(self._may_store(call, is_large=True) for call in calls):
            return None
        gate, args = self._encoder(calls[-1]).gate, calls[-1]["tool_input"]
        cut_to = _SHOWN_OF_A_FAILURE if len(output) > _SHOWN_OF_A_FAILURE else None
        return gate.encode("Bash", args, output, parse=False, cut_to=cut_to)

    def _encoder(self, event: Event) -> Encoder:
        gate = Gate(
            KeyedSession(self._store, SHARED_SESSION, event["session_id"]),
            threshold=self._settings.threshold,
            text_threshold=self._settings.text_threshold,
        )
        return Encoder(gate, self._settings.exclude, self._transcripts.can_fetch)

    def _may_store(self, event: Event, *, is_large: bool) -> bool:
        encoder, tool = self._encoder(event), event["tool_name"]
        if not encoder.applies(event) or self._claude.denying_fetch():
            return False
        is_chosen = is_excluded(tool, self._settings.despite_hooks)
        if is_chosen or not any(may_match(h.matcher, tool) for h in other_hooks(self._claude)):
            return True
        if is_large:
            encoder.gate.count_left_alone(tool)
        return False


def _event(fields: dict[str, Any]) -> Event:
    """Each field arrives as text: empty if the event lacks it, and JSON unless it is a string."""
    event = {name: value for name, value in fields.items() if value}
    event["tool_input"] = json.loads(event.get("tool_input", "{}"))
    response = event["tool_response"] = event.get("tool_response", "")
    with contextlib.suppress(ValueError, RecursionError):
        if not event["tool_name"].startswith("mcp__"):
            event["tool_response"] = json.loads(response)
        elif response.startswith("[") and as_result(blocks := json.loads(response)):
            event["tool_response"] = blocks
    return event
