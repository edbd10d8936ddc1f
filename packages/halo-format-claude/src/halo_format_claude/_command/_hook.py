"""`halo-claude hook`, for an event that may hold large output."""

import json
import re
from argparse import Namespace
from datetime import datetime, timedelta, timezone

from halo_format import HaloError, HaloSession
from halo_format.cli import SHARED_SESSION, shared_store
from halo_format.hosts import Gate
from halo_format_claude._events._encoder import Encoder, is_mcp, replacing

_JUST_NOW = timedelta(minutes=1)


def reply_to(data: bytes, options: Namespace) -> str:
    """What to print. With nothing printed, Claude Code goes on as if there were no hook.

    Raises:
        HaloError: The event is malformed, or the store cannot be opened.
    """
    try:
        event = json.loads(data.decode("utf-8", "replace"))
        name = event["hook_event_name"]
    except (ValueError, TypeError, KeyError):
        raise HaloError("standard input does not hold one of Claude Code's hook events") from None
    with shared_store(options.store) as store:
        session = HaloSession(store, name=options.session or SHARED_SESSION)
        gate = Gate(session, threshold=options.threshold, text_threshold=options.text_threshold)
        encoder, reply = Encoder(gate, options.exclude), {}
        if name == "PostToolUseFailure":
            reply = encoder.after_failure(event)
        elif name == "PostToolUse" and encoder.applies(event):
            if is_mcp(event) and _is_behind_proxy(event["tool_name"], session):
                # The proxy has stored and counted any medium text that it let through.
                gate.threshold = max(gate.threshold, gate.text_threshold)
            reply = replacing(encoder.output_with_map(event))
    return json.dumps(reply) if reply else ""


def _is_behind_proxy(tool: str, session: HaloSession) -> bool:
    """Whether a proxy has just stored a result of this tool. The hook's own maps name no server."""
    since = (datetime.now(timezone.utc) - _JUST_NOW).strftime("%Y-%m-%dT%H:%M:%S")
    recent = [info for info in session.maps() if info.server and info.ts >= since]
    # Claude Code writes a name's other characters as underscores.
    return any(
        re.sub(r"[^\w-]", "_", f"mcp__{info.server}__{info.tool}", flags=re.ASCII) == tool
        for info in recent
    )
