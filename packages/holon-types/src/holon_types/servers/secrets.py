"""Keeping private values out of the lock and the generated module, which are committed.

Nothing here judges whether a value is a secret. What comes from a variable or from an editor's
file is never copied, which leaves two ways in: a URL on the command line, and a server's echo.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

from holon import tooling
from holon_types.errors import InputError
from holon_types.model.contract import Contract, JsonObject
from holon_types.model.dependency import Connection, Source, describe, settings_of
from holon_types.model.schema import rewritten

_URL = re.compile(r"([\w+]+)://(?:([^\s/?\"]*)@)?[^\s?\"]*(?:\?([^\s\"#]*))?")
# What follows `Bearer `, `--key=` or `user:`, and a part of a path that is no plain word.
_PART = re.compile(r"""(?<=[=\s:"'])[^\s=:@&;"']+(?![^\s@&;"'])|(?<=/)[\w-]*\d[\w-]*""")
_VALUE_KEYWORDS = ("default", "const", "enum", "examples", "example", "pattern")
_SHAPE_KEYWORDS = ("$ref", "$id", "$schema", "type", "format")


def check_storable(source: Source) -> None:
    """Raises `InputError` if a URL in it has a login or a query that is written out."""
    for scheme, login, query in _URL.findall(json.dumps(settings_of(source))):
        user, _, password = login.partition(":")
        parts = {"password": password}
        if "http" in scheme.lower():
            parts = {"login": password or user, **dict(parse_qsl(query))}
        for name, value in parts.items():
            if value and "${" not in value:
                variable = tooling.variable_name(name)
                raise InputError(
                    f"{describe(source)}: the {name} in its URL would be committed; write "
                    f"${{{variable}}} in its place, in single quotes, and set that variable, "
                    f"or write ${{{variable}:-VALUE}} if it is no secret"
                )


def without_echoes(contract: Contract, source: Source, alias: str, root: Path) -> JsonObject:
    """A contract as JSON, less the private values that its server was given and repeats."""
    stored, declared = contract.to_json(), settings_of(source)
    given = []
    if isinstance(source, Connection) or "${" in str(declared):
        prefix = tooling.variable_prefix(alias)
        given = [os.environ.get(f"{prefix}_MCP_{name}", "").strip() for name in ("TOKEN", "URL")]
        given += tooling.private_values(alias, declared, root)
    names = {contract.name, contract.version, *(tool.name for tool in contract.tools)}
    private = sorted(set(_telling_parts(given)) - names, key=lambda text: (-len(text), text))
    if not private:
        return stored
    echo = re.compile("|".join(map(re.escape, private)))
    return _masked(stored, echo)  # type: ignore[no-any-return]


def _telling_parts(values: Iterable[str]) -> Iterable[str]:
    """Those that a server's own words would not hold by chance."""
    for value in values:
        for part in (value, *_PART.findall(value)):
            is_flag = re.fullmatch(r"--[a-z-]+", part)
            if len(part) >= (8 if part.isalpha() else 6) and not is_flag:
                yield from (part, unquote(part))


def _masked(value: Any, echo: re.Pattern[str], key: str = "") -> Any:
    if key in ("inputSchema", "outputSchema"):
        return rewritten(value, lambda keywords: _masked_keywords(keywords, echo))
    if isinstance(value, dict):
        # Prompts are called by their names, and by those of their arguments.
        kept = ("name",) if key in ("tools", "prompts", "arguments") else ()
        return {k: v if k in kept else _masked(v, echo, k) for k, v in value.items()}
    if isinstance(value, list):
        return [_masked(item, echo, key) for item in value]
    return echo.sub("***", value) if isinstance(value, str) else value


def _masked_keywords(keywords: JsonObject, echo: re.Pattern[str]) -> JsonObject:
    """A masked `enum` or `default` would be wrong, so it is left out."""
    kept = {}
    for keyword, value in keywords.items():
        is_shape = keyword in _SHAPE_KEYWORDS or keyword.lower().endswith("required")
        masked = value if is_shape else _masked(value, echo)
        if masked == value or keyword not in _VALUE_KEYWORDS:
            kept[keyword] = masked
    return kept
