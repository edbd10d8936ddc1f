"""Tool results with a marker that no map shows, and ways to read what a model was sent."""

import errno
import json
import re

from halo_format import MemoryStore

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # noqa: E501


def rows(size, marker="needle"):
    """About `size` bytes of JSON; the row whose `wanted` is true has the marker as its `note`."""
    count = size // 100
    made = [{"id": n, "wanted": False, "note": f"{n:08} " + "filler " * 8} for n in range(count)]
    made[count * 2 // 3] |= {"wanted": True, "note": "filler " * 20 + marker}
    return {"rows": made}


def wanted_note(map_id):
    return f"{map_id}.rows[?wanted].note | [0]"


def log(size, marker="needle"):
    """About `size` bytes of text; the line that starts with WANTED ends with the marker."""
    lines = [f"{n:08} nothing to see on this line here" for n in range(size // 42)]
    lines[len(lines) * 2 // 3] = f"WANTED {marker}"
    return "\n".join(lines) + "\n"


def prose(size):
    """Exactly `size` bytes of text with no data in it."""
    return ("Nothing much happened that day. It rained.\n" * (size // 40))[:size]


def map_id(text):
    found = re.search(r'\[halo\] map \\?"?(\w+)', text)
    assert found, f"no map in {text[:500]!r}"
    return found[1]


def answers(text):
    """The answers in a fetch reply, in order; texts, and the host's own words, may follow it."""
    return list(json.JSONDecoder().raw_decode(text)[0].values())


def reply_in(blocks):
    """The reply in the fetch tool's MCP blocks, with each text put back as its answer's value."""
    reply, *rest = [block["text"] for block in blocks]
    reply = json.loads(reply)
    texts = iter(rest[1::2] if len(rest) > 1 else rest)
    for answer in reply.values():
        if answer.pop("text", None):
            answer["value"] = next(texts)
    return reply


class FullDisk(MemoryStore):
    def add_map(self, *args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")
