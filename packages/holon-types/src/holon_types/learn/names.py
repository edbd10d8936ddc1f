"""What a key's spelling tells: whether it names a field, and whether that field is an integer."""

from __future__ import annotations

import re
from collections.abc import Iterable

_FIELD_NAME = re.compile(r"[@$#_]*[^\W\d][\w .:@$-]{0,63}")
# Keys that are themselves data: ids, dates, hashes, e-mail addresses, file and host names.
_DATA = re.compile(
    r"""
    \d{3,}$ | \d{5,} | \d\d-\d\d | ^[A-Z]+-\d+$ | (\d+[A-Za-z]+){3}
    | ^[A-Z]\d[A-Z\d]{3,}$ | ^[a-z]+_(?=(?:[a-z\d]*[A-Z]){4})(?=.*[a-z])[A-Za-z\d]{12,}$
    | \w@(?!odata\.)[\w-]+\.\w | \.(com|org|net|io|py|js|md|txt|json)$
    """,
    re.VERBOSE,
)
_NAME_WITH_DIGITS = re.compile(
    r"(sha|md|iso|rfc|utf|base|crc|int|uint|float|p)[_-]?\d+$", re.IGNORECASE
)
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
# Matched against the key's words, in lower case with spaces between.
_ID_OR_COUNT = re.compile(
    r"(.* )?(([cgiopu]|row|user)?ids?|pk|counts?|cnt|number|num|rows|pages?)"
    r"|(count|num|number of|n|id) .+|n|total (items|results|records|hits|matches)"
)
_FRACTION = re.compile(r"\b(avg|average|mean|median|rate|ratio|percent|pct|per(?! page))\b")


def is_field_name(key: str) -> bool:
    return bool(
        _FIELD_NAME.fullmatch(key) and (not _DATA.search(key) or _NAME_WITH_DIGITS.search(key))
    )


class IntegerNames:
    """The keys that are named like an id, a count, or one of a server's integer arguments."""

    def __init__(self, arguments: Iterable[str]) -> None:
        self._arguments = {_words(name).replace(" ", "") for name in arguments} - {""}

    def __contains__(self, key: str) -> bool:
        words = _words(key)
        is_count = key.lower().startswith(("count(", "count_star(")) and key.endswith(")")
        is_count |= bool(_ID_OR_COUNT.fullmatch(words))
        return words.replace(" ", "") in self._arguments or (
            is_count and not _FRACTION.search(words)
        )


def _words(key: str) -> str:
    return " ".join(_WORD.findall(key)).lower()
