"""The codes that colour a terminal's text."""

import re

_CODE = re.compile(r"\x1b(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B|\]8;[^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")


def without_colour(text: str) -> str:
    """The text as a terminal shows it, with the same lines."""
    return _CODE.sub("", text) if "\x1b" in text else text
