"""`halo-claude hook`, for an event that may hold large output."""

import json
from argparse import Namespace

from halo_format import HaloError, HaloSession
from halo_format.cli import SHARED_SESSION, opened
from halo_format.hosts import Gate
from halo_format_claude._events._encoder import Encoder, replacing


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
    with opened(options.store, create=True) as store:
        session = HaloSession(store, name=options.session or SHARED_SESSION)
        gate = Gate(session, threshold=options.threshold, text_threshold=options.text_threshold)
        encoder, reply = Encoder(gate, options.exclude), {}
        if name == "PostToolUseFailure":
            reply = encoder.after_failure(event)
        elif name == "PostToolUse" and encoder.applies(event):
            reply = replacing(encoder.output_with_map(event))
    return json.dumps(reply) if reply else ""
