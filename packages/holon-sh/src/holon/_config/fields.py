"""The fields of a JSON object or a TOML table, each checked for its type."""

from typing import Any, TypeAlias

from holon._config.files import InputError

JsonObject: TypeAlias = dict[str, Any]


def object_at(value: object, *keys: str) -> JsonObject:
    if not isinstance(value, dict):
        raise InputError("must hold a JSON object")
    for key in keys:
        if not isinstance(value := value.get(key) or {}, dict):
            raise InputError(f'"{key}" must be an object')
    return value


def string_at(entry: JsonObject, key: str) -> str:
    if not isinstance(value := entry.get(key), str) or not value.strip():
        raise InputError(f'"{key}" must be a string')
    return value.strip()


def words_at(entry: JsonObject, key: str) -> list[str]:
    if not isinstance(words := entry.get(key) or [], list):
        raise InputError(f'"{key}" must be a list of strings')
    return [_word(word, f"{key}[{index}]") for index, word in enumerate(words)]


def strings_at(entry: JsonObject, key: str) -> dict[str, str]:
    return {name: _word(value, f"{key}.{name}") for name, value in object_at(entry, key).items()}


def _word(value: object, where: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float):
        raise InputError(f'"{where}" must be a string')
    return str(value)
