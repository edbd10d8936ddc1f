"""A server's bytes, made fit for the SDK's JSON parser, whichever transport brought them."""

import logging
import re

logger = logging.getLogger("holon.client")

# An escaped backslash and a whole pair are matched only so that they are skipped.
_SURROGATE = re.compile(
    rb"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})"
)
_MAY_HAVE_SURROGATE = re.compile(rb"\\u[dD]")
_EMPTY_RESULT = re.compile(rb'"result"\s*:\s*\[\s*\](?=[^{}]*\}\s*$)')
_LONGEST_EMPTY_REPLY = 100


class Lines:
    """Holds back the end of a stream's last line until it is whole."""

    def __init__(self, *endings: bytes) -> None:
        self._endings = endings
        self.rest = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        """The lines that this chunk completes, with their endings."""
        end = max(map(chunk.rfind, self._endings)) + 1
        if not end:
            self.rest += chunk
            return b""
        lines = b"".join((self.rest, chunk[:end]))
        self.rest = bytearray(chunk[end:])
        return lines


def repaired(text: bytes, app: str) -> bytes:
    """JSON text with U+FFFD for whatever is not Unicode, since the SDK would refuse it all.

    JavaScript servers send half an emoji when they cut a string short. PHP servers write an empty
    result as `[]`, which becomes `{}`.
    """
    if len(text) < _LONGEST_EMPTY_REPLY:
        text = _EMPTY_RESULT.sub(rb'"result":{}', text)
    whole = text
    if not text.isascii():
        try:
            text.decode()
        except UnicodeDecodeError:
            whole = text.decode(errors="replace").encode()
    if _MAY_HAVE_SURROGATE.search(whole):
        whole = _SURROGATE.sub(lambda match: rb"\ufffd" if match[1] else match[0], whole)
    if whole == text:
        return text
    logger.warning("%s sent text with a broken character, which is now U+FFFD", app)
    return whole
