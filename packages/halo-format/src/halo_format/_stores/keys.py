"""Ids that cannot be guessed, for sessions that several conversations share."""

import re
import secrets

_DIGITS = "23456789"
_LETTERS = "abcdefghijkmnpqrstuvwxyz"
# A digit and then a letter, so that no key is a word or a counted id. That makes 42 bits.
_PLACES = (_DIGITS, _LETTERS, *[_DIGITS + _LETTERS] * 7)
_KEY = re.compile("m" + "".join(f"[{place}]" for place in _PLACES))


def new_key() -> str:
    return "m" + "".join(map(secrets.choice, _PLACES))


def is_key(id: str) -> bool:
    return _KEY.fullmatch(id) is not None
