"""The `halo-claude` command, which sets Halo up in Claude Code itself.

_options  arguments and exit status
_setup    `install` and `uninstall`
_files    the settings files that they change
_hook     `hook`, which Claude Code runs after a tool call

Most tool calls have little output, so this module lets those through before anything is imported.
"""

import os
import sys

SWITCH = "HALO_HOOK"
"""The environment variable that, set to `off`, makes the hook do nothing."""

_DEFAULT_THRESHOLD = 2048
# What the CLI leaves in an event when it has cut the output, saved it to a file or refused a read.
_SIGNS_OF_MORE = (b"persistedOutputPath", b"truncatedByTokenCap", b"exceeds maximum allowed")


def main(words: list[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    event = b""
    if words[:1] == ["hook"] and not sys.stdin.isatty():
        event = sys.stdin.buffer.read()
        if os.environ.get(SWITCH) == "off" or _is_small(event, _threshold(words)):
            return 0
    from halo_format_claude._command._options import run

    return run(words, event)


def _threshold(words: list[str]) -> int:
    """Zero where it takes the real parser to tell."""
    given = [word.partition("=")[2] for word in words if word.startswith("--threshold")]
    if not given:
        return _DEFAULT_THRESHOLD
    return int(given[-1]) if given[-1].isdecimal() else 0


def _is_small(event: bytes, threshold: int) -> bool:
    if any(sign in event for sign in _SIGNS_OF_MORE):
        return False
    # A long command is no reason to look closer. Inside a JSON string a quote has a backslash, so
    # this finds a key: the output's own, or one before it.
    return 0 < len(event) - max(event.find(b'"tool_response"'), 0) < threshold
