"""Finding `{"$halo": REF}` in a tool's arguments."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from halo_format._errors import InvalidRef

_KEY = "$halo"


def substituted(value: Any, value_of: Callable[[str], Any]) -> Any:
    """The value with each reference replaced; the same object if it holds none.

    What comes in is not searched again, so stored data cannot itself pull in other data.

    Raises:
        HaloError: A reference is malformed, or `value_of` raised it.
    """
    if isinstance(value, str):
        written = _written_as_text(value)
        return value if written is None else value_of(_ref(written))
    if isinstance(value, Mapping):
        if _KEY in value:
            return value_of(_ref(value))
        fields = {key: substituted(field, value_of) for key, field in value.items()}
        return value if all(fields[key] is value[key] for key in value) else fields
    if isinstance(value, list):
        items = [substituted(item, value_of) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    return value


def _written_as_text(text: str) -> Mapping[str, Any] | None:
    """Where a schema demands a string, a model writes the reference inside one."""
    if _KEY not in text[:16]:
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and value.keys() == {_KEY} else None


def _ref(reference: Mapping[str, Any]) -> str:
    ref = reference[_KEY]
    if len(reference) > 1 or not isinstance(ref, str):
        raise InvalidRef(f'A reference has one key, which holds a ref: {{"{_KEY}": "m1.body"}}')
    return ref
