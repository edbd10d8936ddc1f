"""One bounded reply to a call with many refs."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from halo_format._errors import HaloError, InvalidRef, LimitExceeded
from halo_format._query.syntax import MAX_REF_LENGTH, parse
from halo_format._session.answers import MAX_REPLY_BYTES, Answer, failure, wire_size
from halo_format._sql import is_sql
from halo_format._values.names import clip
from halo_format._values.plain import clean_text

MAX_REFS = 100
_LEAST_ANSWER = 160
_RESERVE = 400
"""Kept for the refusal of refs that do not fit."""
_PYTHON_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_PYTHON_LIST = re.compile(rf"\[\s*(?:(?:{_PYTHON_TEXT})\s*(?:,\s*|(?=\])))+\]")


def read_refs(refs: object) -> list[object]:
    """The refs of a call, however a model sent them: a list, one ref, or a list as text."""
    if isinstance(refs, str):
        return _split(refs)
    if isinstance(refs, dict) and "refs" in refs:
        return read_refs(refs["refs"])
    return list(refs) if isinstance(refs, (list, tuple, set, frozenset, Iterator)) else [refs]


def _split(text: str) -> list[object]:
    if (listed := _written_list(text.strip())) is not None:
        return listed
    if is_sql(text) or _is_ref(text) or len(text) > MAX_REF_LENGTH:
        return [text]
    # Several refs, between commas or on lines of their own. A comma may also be inside one.
    refs: list[object] = []
    for line in text.splitlines():
        pending = ""
        for part in line.split(","):
            pending = f"{pending},{part}" if pending else part
            if _is_ref(pending):
                refs.append(pending.strip())
                pending = ""
        if pending.strip():
            return [text]
    return refs or [text]


def _written_list(text: str) -> list[object] | None:
    """The refs in the text of a list, or of a call's whole input, in JSON or Python."""
    listed = None
    with contextlib.suppress(ValueError, RecursionError):
        listed = json.loads(text, strict=False) if text.startswith(("[", "{")) else None
    if isinstance(listed, dict):
        listed = listed.get("refs")
    if listed is None and _PYTHON_LIST.fullmatch(text):
        listed = [each[1:-1].replace("\\'", "'") for each in re.findall(_PYTHON_TEXT, text)]
    is_refs = isinstance(listed, list) and all(isinstance(each, str) for each in listed)
    return listed if is_refs else None


def _is_ref(text: str) -> bool:
    try:
        parse(text)
    except (HaloError, RecursionError):
        return False
    return True


def key_for(ref: object) -> str:
    """What a ref is answered under: itself, unless it is not text or is past the limit."""
    if not isinstance(ref, str):
        return clip(clean_text(repr(ref)), 80)
    return clean_text(ref if len(ref) <= MAX_REF_LENGTH else clip(ref, 80))


def admit(refs: list[object]) -> tuple[dict[str, object], dict[str, Answer]]:
    """The refs that one reply has room for, by key, and the refusal of any others."""
    keyed = {key_for(ref): ref for ref in refs}
    admitted: dict[str, object] = {}
    room = MAX_REPLY_BYTES - _RESERVE
    for key, ref in keyed.items():
        room -= wire_size(key) + _LEAST_ANSWER + 4
        if room < 0 or len(admitted) == MAX_REFS:
            error = LimitExceeded(
                f"A call takes {MAX_REFS} refs, or fewer long ones, so only the first"
                f" {len(admitted)} were read. One query can read many items: m1.rows[0:50].name"
            )
            return admitted, {f"({len(keyed) - len(admitted)} more refs)": failure(error)}
        admitted[key] = ref
    return admitted, {}


def not_text(ref: object) -> InvalidRef:
    return InvalidRef(f'A ref is a string, not {type(ref).__name__}: send {{"refs": ["m1"]}}.')


def assemble(answers: dict[str, Answer]) -> dict[str, dict[str, Any]]:
    """Small answers stay whole, and the large ones share what is left equally."""
    room = MAX_REPLY_BYTES - sum(wire_size(key) + 4 for key in answers)
    reply = {key: answer(room) for key, answer in answers.items()}
    sizes = {key: wire_size(each) for key, each in reply.items()}
    for done, key in enumerate(sorted(sizes, key=sizes.__getitem__)):
        share = room // (len(sizes) - done)
        if sizes[key] > share:
            reply[key] = answers[key](share)
        room -= wire_size(reply[key])
    return reply
