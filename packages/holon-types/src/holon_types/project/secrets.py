"""Keeping credentials out of the lock and the generated module, which are committed.

`${VAR}` is stored as it is. A credential that was written out, as in many an `mcp.json`, is known
by its name or its look, and a variable is stored in its place.
"""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import TypeVar

from holon_types.dependency import (
    Command,
    Endpoint,
    PythonSource,
    RegistryEntry,
    Source,
    variable_name,
)

_S = TypeVar("_S", bound=Source)

_SECRET_NAME = re.compile(
    r"(token|secret|passw(or)?d|passphrase|credentials?|authorization|cookie|signature|apikey)(_|$)"
    r"|(^|_)(key|auth|pass|pwd|pat|sig|dsn|jwt|bearer|session)$|(^|_)(api|access|private)_key",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(r"_(file|path|dir|url|uri|type|mode|env|name|limit)$", re.IGNORECASE)
_SECRET_LOOK = re.compile(
    r"(sk|pk|rk|gh[pousr]|github_pat|glpat|xox[abprs]|ntn|hf|fc)[-_](?=.*\d)[\w-]{8,}"
    r"|eyJ[\w.-]{20,}|AKIA\w{16}|[0-9a-f]{32,}|(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[\w=+-]{24,}"
)
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_SCHEME = re.compile(r"(?:bearer|basic|token) +", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"(-{0,2}[A-Za-z][\w-]*)(=|: *)(?!//)(.+)", re.DOTALL)


def without_secrets(source: _S, alias: str) -> tuple[_S, list[str]]:
    """The source as it may be stored, and the variables that now stand for its credentials."""
    hider = _Hider(alias)
    changes: dict[str, object] = {}
    if isinstance(source, Endpoint):
        changes["endpoint"] = hider.url(source.endpoint)
    if isinstance(source, RegistryEntry):
        changes["registry"] = hider.url(source.registry)
    if isinstance(source, Endpoint | RegistryEntry):
        changes["headers"] = {k: hider.named(k, v, alias) for k, v in source.headers.items()}
    if isinstance(source, Command | PythonSource | RegistryEntry):
        changes["env"] = {k: hider.named(k, v) for k, v in source.env.items()}
    if isinstance(source, Command):
        changes["args"] = list(map(hider.argument, [source.command, *source.args], source.args))
    return replace(source, **changes), hider.variables  # type: ignore[arg-type]


def without_echoes(text: str, source: Source) -> str:
    """A server's words, less the credentials that it was given through variables."""
    for name in sorted({found[1] for found in _VARIABLE.finditer(repr(source))}):
        value = os.environ.get(name, "")
        if len(value) >= 8 and (_names_a_secret(name) or re.search(r"://[^/]*:[^/]*@", value)):
            text = text.replace(value, f"${{{name}}}")
    return text


class _Hider:
    def __init__(self, alias: str) -> None:
        self._alias = alias
        self.variables: list[str] = []

    def named(self, name: str, value: str, prefix: str = "") -> str:
        scheme = found[0] if (found := _SCHEME.match(value)) else ""
        rest = value.removeprefix(scheme)
        if scheme or _names_a_secret(name) or _SECRET_LOOK.fullmatch(rest):
            if _VARIABLE.search(rest):
                return scheme + _VARIABLE.sub(lambda v: f"${{{v[1]}}}" if v[2] else v[0], rest)
            if rest.lower() not in ("", "true", "false", "0", "1", "none"):
                return scheme + self._variable(prefix, name)
        return self.url(value)

    def argument(self, previous: str, word: str) -> str:
        if _is_secret_flag(previous) and not word.startswith("-"):
            return self.named(previous, word, self._alias)
        if (found := _ASSIGNMENT.fullmatch(word)) and not _SECRET_LOOK.fullmatch(word):
            return found[1] + found[2] + self.named(found[1], found[3], self._alias)
        return self.named("argument", word, self._alias)

    def url(self, text: str) -> str:
        if not (found := re.fullmatch(r"([\w+]+://)(?:([^/?]*)@)?([^?]*)(\?.*)?", text)):
            return text
        scheme, login, path, query = found.groups("")
        if login:
            user, colon, password = login.partition(":")
            if colon:
                login = f"{user}:{self.named('password', password, self._alias)}"
            else:
                login = self.named(
                    "token" if scheme.startswith("http") else "user", user, self._alias
                )
        host, *parts = path.split("/")
        path = "/".join([host, *(self.named("path", part, self._alias) for part in parts)])
        query = re.sub(
            r"([^?&=]+)=([^&]*)", lambda p: f"{p[1]}={self.named(p[1], p[2], self._alias)}", query
        )
        return f"{scheme}{login and f'{login}@'}{path}{query}"

    def _variable(self, *parts: str) -> str:
        name = wanted = variable_name(*parts)
        while name in self.variables:
            name = f"{wanted}_{len(self.variables) + 1}" if name == wanted else f"{name}_"
        self.variables.append(name)
        return f"${{{name}}}"


def _is_secret_flag(word: str) -> bool:
    is_switch = word.startswith(("--no-", "--use-", "--enable-", "--disable-", "--skip-"))
    return word.startswith("-") and "=" not in word and not is_switch and _names_a_secret(word)


def _names_a_secret(name: str) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", name)
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)
