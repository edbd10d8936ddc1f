"""From the Python values that people hold to JSON."""

import dataclasses
import math
import os
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

from holon._schema.misfit import Misfit, Path

# The SDK's JSON parser, and so most Python servers, refuse anything much deeper.
_MAX_DEPTH = 190
_SECRETS = (Secret, SecretStr, SecretBytes)


class NotJson(Exception):
    def __init__(self, path: Path, complaint: str) -> None:
        self.misfit = Misfit(path, "a JSON value", complaint)


def to_json(value: Any, *, loose: bool = False, path: Path = ()) -> Any:
    """A copy of `value` in plain JSON types.

    Two things have a second spelling, which `loose` picks: a `Decimal` is a number rather than a
    string if no digit is lost, and a model's field left at `None` is absent rather than null.

    Raises:
        NotJson: Part of the value has no JSON form, or one that would lose something.
    """
    kind = type(value)
    if kind is str:
        return value if value.isascii() else _text(value, path)
    if value is None or kind is int or kind is bool:
        return value
    if kind is float:
        if not math.isfinite(value):
            raise NotJson(path, f"is {value}, which JSON can't hold")
        return value
    if len(path) > _MAX_DEPTH:
        raise NotJson(path[:1], f"contains itself, or is nested over {_MAX_DEPTH} levels deep")
    if isinstance(value, Mapping):
        copy = {
            (name := _key(key, path)): to_json(item, loose=loose, path=(*path, name))
            for key, item in value.items()
        }
        if len(copy) < len(value):
            raise NotJson(path, "has two keys that are the same as strings")
        return copy
    if isinstance(value, list | tuple | set | frozenset):
        return [to_json(item, loose=loose, path=(*path, i)) for i, item in enumerate(value)]
    return to_json(_simplify(value, loose, path), loose=loose, path=path)


def _simplify(value: Any, loose: bool, path: Path) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, float):
        return float(value)
    if isinstance(value, bytes | bytearray | memoryview):
        raise NotJson(path, "is bytes; pass text, or base64 if the tool asks for that")
    if isinstance(value, _SECRETS):
        raise NotJson(path, "is a secret, which would go as asterisks; use get_secret_value()")
    if loose and isinstance(value, Decimal) and value.is_finite():
        if value == value.to_integral_value():
            return int(value)
        if Decimal(repr(float(value))) == value:
            return float(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    try:
        if not isinstance(value, BaseModel):
            whole = to_jsonable_python(value, by_alias=True)
            _refuse_losses(value, whole, path)
            return whole
        whole = value.model_dump(mode="json", by_alias=True)
        _refuse_losses(value, whole, path)
        if not loose:
            return whole
        given = value.model_dump(mode="json", by_alias=True, exclude_unset=True)
        return _without_unset_nulls(whole, given)
    except ValueError as error:
        raise NotJson(path, f"has no JSON form: its type is {type(value).__name__}") from error


def _refuse_losses(held: Any, dumped: Any, path: Path) -> None:
    """Refuse what pydantic has replaced: a secret with asterisks, or NaN with null."""
    if isinstance(held, BaseModel):
        held = held.model_dump(by_alias=True)
    elif dataclasses.is_dataclass(held):
        held = {field.name: getattr(held, field.name) for field in dataclasses.fields(held)}
    if isinstance(held, Mapping) and isinstance(dumped, dict):
        for key in held.keys() & dumped.keys():
            _refuse_losses(held[key], dumped[key], (*path, key))
    elif isinstance(held, list | tuple) and isinstance(dumped, list):
        for index, pair in enumerate(zip(held, dumped, strict=False)):
            _refuse_losses(*pair, (*path, index))
    elif (isinstance(held, _SECRETS) and dumped and dumped == str(held)) or (
        isinstance(held, float) and dumped is None
    ):
        to_json(held, path=path)  # Raises, in the words that a bare value gets.


def _without_unset_nulls(whole: Any, given: Any) -> Any:
    if isinstance(whole, dict):
        given = given if isinstance(given, dict) else {}
        return {
            key: _without_unset_nulls(item, given.get(key))
            for key, item in whole.items()
            if item is not None or key in given
        }
    if isinstance(whole, list) and isinstance(given, list):
        return [_without_unset_nulls(*pair) for pair in zip(whole, given, strict=True)]
    return whole


def _key(key: object, path: Path) -> str:
    plain = to_json(key, path=path)
    if type(plain) not in (str, int):
        raise NotJson(path, f"has the key {key!r}, but keys must be strings")
    return str(plain)


def _text(value: str, path: Path) -> str:
    try:
        value.encode("utf-8")
    except UnicodeEncodeError:
        raise NotJson(path, "holds a lone surrogate, which UTF-8 can't encode") from None
    return value
