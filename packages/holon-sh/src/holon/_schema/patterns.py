"""Patterns that the validator refuses, but JavaScript, which most servers run on, accepts."""

import re
from collections.abc import Sequence
from typing import Any

_PIECE = re.compile(r"\\[pPu]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\{\d+(?:,\d*)?\}|.", re.DOTALL)
_IN_BRACKETS = re.compile(r"-?\\[dDsSwW]-?|\\.", re.DOTALL)
# Under these, a rule that accepts more can make the whole schema accept less.
_NEGATING = {"not", "oneOf", "if"}


def mend_pattern(schema: Any, path: Sequence[str | int]) -> bool:
    """Spell the pattern at `path` as JavaScript reads it, or else drop it. Returns if it could."""
    if not path or ("pattern" not in path[-1:] and "patternProperties" not in path[-2:-1]):
        return False
    *steps, key = path
    holder = schema
    for step in steps:
        holder = holder[step]
    is_name = steps[-1:] == ["patternProperties"]
    pattern = key if is_name else holder[key]
    if not isinstance(pattern, str):
        return False
    strict = "".join(map(_strictly, _PIECE.findall(pattern)))
    if strict == pattern and not _NEGATING.isdisjoint(steps):
        return False
    rule = holder.pop(key)
    if is_name:
        holder.update({"": {}} if strict == pattern else {strict: rule})
    elif strict != pattern:
        holder[key] = strict
    return True


def _strictly(piece: str) -> str:
    r"""A brace that counts nothing is itself, and so is the dash in `[\w-.]`."""
    if piece in ("{", "}"):
        return "\\" + piece
    if piece.startswith("["):
        return _IN_BRACKETS.sub(lambda match: re.sub(r"(?<!\\)-", r"\\-", match[0]), piece)
    return piece
