"""Where contracts come from: a module for each kind of source, and `fetch` to pick one."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import anyio.to_thread

from holon_types.contract import Contract
from holon_types.dependency import (
    Connection,
    ContractFile,
    Endpoint,
    PythonSource,
    RegistryEntry,
    Source,
)
from holon_types.errors import Unavailable, Unreachable
from holon_types.sources import file


@dataclass(frozen=True)
class Settings:
    root: Path
    timeout: float = 30.0
    registry: str = ""
    run_packages: bool = False
    import_command: str = ""
    """What the user can paste to run this command again with `--import`."""


@dataclass(frozen=True)
class Fetched:
    contract: Contract
    connection: Connection | None = None
    """How to call the server, where the source tells."""
    release: str | None = None
    warnings: tuple[str, ...] = ()


Read: TypeAlias = Callable[[Connection], Awaitable[Fetched]]


async def fetch(
    alias: str, source: Source, settings: Settings, read: Read, report: Callable[[str], None]
) -> Fetched:
    """A source's contract. `read` asks a running server, and `report` is told of slow work.

    Raises:
        InputError: It gave none. A subclass says that the run might do without.
    """
    # Each kind of source is imported when it is needed: the SDK alone takes most of a second.
    if isinstance(source, Connection):
        return await read(source)
    if isinstance(source, RegistryEntry):
        from holon_types.sources import registry

        record = await registry.look_up(source, settings.registry, settings.timeout)
        connection = registry.connection(record, source, alias, run_packages=settings.run_packages)
        if isinstance(connection, Endpoint):
            connection = replace(connection, auth=source.auth)
        return replace(await read(connection), release=record.version, warnings=record.warnings)
    if not os.path.exists(path := settings.root / source.path):
        raise Unavailable(f"no such file or folder: {source.path}")
    if isinstance(source, ContractFile):
        return Fetched(file.read(path))
    return await anyio.to_thread.run_sync(_read_python, path, source, settings, report)


def _read_python(
    path: Path, source: PythonSource, settings: Settings, report: Callable[[str], None]
) -> Fetched:
    from holon_types.sources import python

    if not source.imported:
        return Fetched(python.read_source(path, way_out=settings.import_command, progress=report))

    from holon.client import BindingError
    from holon.tooling import expand_variables

    try:
        env = expand_variables(source.path, source.env, [])
        said: list[str] = []
        prints_contract = "--contract" in settings.import_command.split()
        command = "holon types generate" + (" --contract" if prints_contract else "")
        contract = python.import_source(
            path, timeout=settings.timeout, env=env, warn=said.append, command=command
        )
        return Fetched(contract, warnings=tuple(said))
    except (Unreachable, BindingError) as error:
        raise Unavailable(str(error)) from error
