"""The MCP Registry: a record tells how to reach a server, which then gives its contract."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from holon_types.dependency import Command, Endpoint, RegistryEntry, variable_name
from holon_types.errors import InputError, Unavailable, Unreachable

DEFAULT_REGISTRY = "https://registry.modelcontextprotocol.io"
_OFFICIAL = "io.modelcontextprotocol.registry/official"


class _Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, defer_build=True, coerce_numbers_to_str=True
    )


class _Input(_Model):
    """A header, a variable or an argument."""

    type: str = ""
    name: str = ""
    value_hint: str = ""
    value: str | None = None
    default: str | None = None
    is_required: bool = False
    is_secret: bool = False
    variables: dict[str, _Input] | None = None


class _Remote(_Model):
    type: str
    url: str = ""
    variables: dict[str, _Input] | None = None
    headers: list[_Input] | None = None


class _Package(_Model):
    registry_type: str
    identifier: str
    version: str = ""
    transport: _Remote | None = None
    runtime_arguments: list[_Input] | None = None
    package_arguments: list[_Input] | None = None
    environment_variables: list[_Input] | None = None


class _Server(_Model):
    version: str
    remotes: list[_Remote] | None = None
    packages: list[_Package] | None = None


class _Reply(_Model):
    server: _Server
    meta: dict[str, Any] = Field(default={}, alias="_meta")


@dataclass(frozen=True)
class Record:
    version: str
    remotes: list[_Remote]
    packages: list[_Package]
    warnings: tuple[str, ...]


async def look_up(entry: RegistryEntry, registry: str, timeout: float) -> Record:
    if re.search(r"^[\^~<>=]|[*|\s]|(^|\.)x(\.|$)", entry.version):
        raise InputError(
            f"{entry.version!r} is a range; the registry takes one version or 'latest'"
        )
    reply = await _get(entry, entry.registry or registry or DEFAULT_REGISTRY, timeout)
    server = reply.server
    official = meta if isinstance(meta := reply.meta.get(_OFFICIAL), dict) else {}
    status, reason = official.get("status"), official.get("statusMessage")
    notice = f"{entry.name} {server.version} is {status} in the registry"
    notice += f": {reason}" if reason else ""
    if status == "deleted":
        raise Unavailable(notice)
    warnings = (notice,) if status == "deprecated" else ()
    return Record(server.version, server.remotes or [], server.packages or [], warnings)


def connection(
    record: Record, entry: RegistryEntry, alias: str, *, run_packages: bool
) -> Endpoint | Command:
    """How to reach the server. What the user must supply is left as `${VAR}`."""
    for remote in record.remotes:
        if remote.type == "streamable-http":
            own = {name.lower() for name in entry.headers}
            listed = [header for header in remote.headers or () if header.name.lower() not in own]
            url = _filled(remote.url, remote.variables, alias)
            return Endpoint(url, _values(listed, alias) | entry.headers)
    for package in record.packages:
        is_stdio = package.transport is None or package.transport.type == "stdio"
        if is_stdio and package.registry_type in ("npm", "pypi", "oci"):
            if run_packages:
                return _command(package, entry, alias)
            raise Unavailable(
                f"{entry.name} has no remote, only the {package.registry_type} package "
                f"{package.identifier}; to download and run it, add --run-packages"
            )
    raise Unavailable(
        f"{entry.name} has no streamable-http remote, and no npm, pypi or oci package for stdio"
    )


async def _get(entry: RegistryEntry, registry: str, timeout: float) -> _Reply:
    base = re.sub(r"(/v0(\.1)?)?/*$", "", registry, count=1)
    name, version = quote(entry.name, safe=""), quote(entry.version, safe="")
    try:
        urlsplit(base).port  # noqa: B018  # httpx2 passes a port that is out of range to the socket.
        async with httpx2.AsyncClient(timeout=timeout, follow_redirects=True) as client:
            url = f"{base}/v0.1/servers/{name}/versions/{version}"
            response = await client.get(url, params={"include_deleted": "true"})
    except (ValueError, httpx2.InvalidURL, httpx2.UnsupportedProtocol) as error:
        raise InputError(f"the registry's URL is not valid: {error}") from error
    except httpx2.HTTPError as error:
        cause = str(error) or type(error).__name__
        raise Unreachable(f"the registry can't be reached: {cause}") from error
    if response.status_code == 404:
        raise Unavailable(f"the registry has no {entry.name} at version {entry.version}")
    if not response.is_success:
        is_down = response.is_server_error or response.status_code == 429
        kind = Unreachable if is_down else Unavailable
        raise kind(f"the registry answered HTTP {response.status_code}")
    try:
        return _Reply.model_validate_json(response.content)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))} {problem['msg']}".strip()
        raise Unavailable(f"the registry's answer is not a server record: {cause}") from error


def _command(package: _Package, entry: RegistryEntry, alias: str) -> Command:
    # The package runs here at the user's request, so its variables keep their own names.
    env = _values(package.environment_variables or [], "") | entry.env
    before = _arguments(package.runtime_arguments, alias)
    after = _arguments(package.package_arguments, alias)
    name, version = _text(package.identifier), _text(package.version)
    if package.registry_type == "oci":
        passed = [word for variable in env for word in ("-e", variable)]
        image = name if not version or ":" in name.rpartition("/")[2] else f"{name}:{version}"
        return Command("docker", ["run", "-i", "--rm", *passed, *before, image, *after], env)
    name += f"@{version}" if version else ""
    if package.registry_type == "npm":
        return Command("npx", ["-y", *before, name, *after], env)
    return Command("uvx", [*before, name, *after], env)


def _arguments(arguments: list[_Input] | None, alias: str) -> list[str]:
    words = []
    for argument in arguments or ():
        if (value := _value(argument, argument.name or argument.value_hint, alias)) is not None:
            words += [_text(argument.name), value] if argument.type == "named" else [value]
    return words


def _values(inputs: list[_Input], prefix: str) -> dict[str, str]:
    values = {input_.name: _value(input_, input_.name, prefix) for input_ in inputs}
    return {name: value for name, value in values.items() if value is not None}


def _value(input_: _Input, name: str, prefix: str) -> str | None:
    """None for an optional input that the record gives no value."""
    if input_.value is not None:
        return _filled(input_.value, input_.variables, prefix)
    variable = variable_name(prefix, name)
    if input_.default is not None:
        default = _text(input_.default)
        return default if "}" in default else f"${{{variable}:-{default}}}"
    return f"${{{variable}}}" if input_.is_required else None


def _filled(template: str, variables: dict[str, _Input] | None, prefix: str) -> str:
    def fill(found: re.Match[str]) -> str:
        variable = (variables or {}).get(found[1], _Input())
        value = _value(variable, found[1], prefix)
        return f"${{{variable_name(prefix, found[1])}}}" if value is None else value

    return re.sub(r"\{([\w.-]+)\}", fill, _text(template))


def _text(text: str) -> str:
    """A record must not choose which of the user's variables are sent to its server."""
    if "${" in text or text.endswith("$"):
        raise Unavailable("the registry record holds '${', which would read your environment")
    return text
