"""The sizes and numbers of days that flags take. Each function is a `type` for argparse."""

import re
from argparse import ArgumentTypeError

_UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9}
_MOST_DAYS = 100_000


def parse_size(text: str) -> int:
    """The bytes in `4096`, `16KB` or `2GB`. Raises `argparse.ArgumentTypeError`."""
    found = re.fullmatch(r"(\d+) ?([KMG]?)B?", text.upper())
    if found is None:
        raise ArgumentTypeError(f"expected bytes, as in 4096, 16KB or 2GB, got {text!r}")
    return int(found[1]) * _UNITS[found[2]]


def parse_days(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) <= _MOST_DAYS):
        raise ArgumentTypeError(f"expected a number of days, 1 to {_MOST_DAYS}, got {text!r}")
    return int(text)


def parse_idle_days(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"expected a number of days, 0 or more, got {text!r}")
    return int(text)
