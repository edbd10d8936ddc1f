"""What a value holds, found without a Python call for each of its parts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import length_hint
from typing import Any

from halo_format._errors import LimitExceeded, TooDeep

_INERT = frozenset({str, int, bool, type(None)})
_PLAIN = _INERT | {float, dict, list, tuple}
_BATCH = 4096


@dataclass
class Survey:
    """Keys, integer ranges and surrogates are left to orjson, which refuses bad ones."""

    plain: bool = True
    """Only JSON's own types and finite floats. If not, the other findings are incomplete."""
    longest: int = 0
    """The most members in one array or object. Found only along with a limit on size."""
    whole_floats: bool = False
    rare_floats: bool = False
    """Negative zero, or a float where orjson and ECMAScript disagree on using an exponent."""


def survey(value: object, max_depth: int, max_size: int | None = None) -> Survey:
    """Look over a value, a batch of siblings at a time.

    Raises:
        TooDeep: It is nested more than `max_depth` levels.
        LimitExceeded: Its JSON is sure to be longer than `max_size`.
    """
    found = Survey()
    size = 0
    is_measured = max_size is None
    pending: list[tuple[int, Iterator[Any]]] = [(0, iter([value]))]
    while pending:
        depth, siblings = pending[-1]
        values: list[Any] = list(islice(siblings, _BATCH))
        if len(values) < _BATCH:
            pending.pop()
        types = set(map(type, values))
        if not types <= _PLAIN:
            return Survey(plain=False)
        if max_size is not None:
            # A sample still gives a lower bound, and catches what is far past the limit.
            size += len(values) + sum(map(length_hint, values[:: 1 if len(values) < 64 else 7]))
            check_size(size, max_size)
        if types <= _INERT:
            continue
        if not types.isdisjoint(_INERT):
            values = [each for each in values if type(each) not in _INERT]
            types -= _INERT
        for kind in types:
            group: list[Any] = (
                values if len(types) == 1 else [each for each in values if type(each) is kind]
            )
            if kind is float:
                if not all(map(math.isfinite, group)):
                    return Survey(plain=False)
                _note_floats(found, group)
                continue
            if max_size is not None:
                found.longest = max(found.longest, max(map(len, group)))
            if depth >= max_depth:
                raise too_deep(max_depth)
            if not is_measured and max_size is not None and _repeats_itself(group):
                check_size(expanded_size(value, max_depth), max_size)
                is_measured = True
            members = map(dict.values, group) if kind is dict else group
            pending.append((depth + 1, chain.from_iterable(members)))
    return found


def expanded_size(value: object, max_depth: int) -> int:
    """A lower bound on the length of a value's JSON, visiting each shared part once.

    Raises:
        TooDeep: It is nested more than `max_depth` levels.
    """
    known: dict[int, int] = {}

    def measure(container: Any, room: int) -> int:
        if room == 0:
            raise too_deep(max_depth)
        size = 1 + 2 * len(container)
        if isinstance(container, dict):
            size += sum(map(length_hint, container))
            container = container.values()
        for member in container:
            if isinstance(member, str):
                size += len(member)
            elif isinstance(member, (dict, list, tuple)):
                if id(member) not in known:
                    known[id(member)] = measure(member, room - 1)
                size += known[id(member)] - 1
        return size

    return measure([value], max_depth + 1) - 2


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise LimitExceeded(f"the value is larger than the limit of {limit:,} bytes of JSON")


def too_deep(limit: int) -> TooDeep:
    return TooDeep(f"the value is nested more than {limit} levels deep, or contains itself")


def _repeats_itself(containers: list[Any]) -> bool:
    sample = containers[:256]
    return len(sample) == 256 and len(set(map(id, sample))) <= 128


def _note_floats(found: Survey, floats: list[float]) -> None:
    if whole := list(filter(float.is_integer, floats)):
        found.whole_floats = True
        if max(map(abs, whole)) >= 1e16 or any(math.copysign(1, x) < 0 for x in whole if not x):
            found.rare_floats = True
    if min(map(abs, floats)) < 1e-5 and any(1e-6 <= abs(x) < 1e-5 for x in floats):
        found.rare_floats = True
