"""Where contracts come from: a module for each kind of source, and `fetch` to pick one."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass
from pathlib import Path

import anyio.to_thread

from holon_types.contract import Contract
from holon_types.dependency import Command, ContractFile, Endpoint, PythonSource, Source
from holon_types.errors import Unavailable, Unreachable
from holon_types.sources import file


@dataclass(frozen=True)
class Settings:
    root: Path
    timeout: float = 30.0
    registry: str = ""
    run_packages: bool = False


@dataclass(frozen=True)
class Fetched:
    contract: Contract
    connection: Endpoint | Command | None = None
    """How to call the server, where the source tells."""
    release: str | None = None
    warnings: tuple[str, ...] = ()


async def fetch(alias: str, source: Source, settings: Settings) -> Fetched:
    """Raises `InputError`, or one of its subclasses where the run might do without."""
    # Each kind of source is imported when it is needed: the SDK alone takes most of a second.
    if isinstance(source, ContractFile | PythonSource):
        if not os.path.exists(path := settings.root / source.path):
            raise Unavailable(f"no such file or folder: {source.path}")
        if isinstance(source, ContractFile):
            return Fetched(file.read(path))
        read = functools.partial(_read_python, path, source, settings.timeout)
        return Fetched(await anyio.to_thread.run_sync(read))

    from holon_types.sources import live, registry

    if isinstance(source, Endpoint | Command):
        return Fetched(await live.read(alias, source, settings.root, settings.timeout), source)
    record = await registry.look_up(source, settings.registry, settings.timeout)
    connection = registry.connection(record, source, alias, run_packages=settings.run_packages)
    contract = await live.read(alias, connection, settings.root, settings.timeout)
    return Fetched(contract, connection, record.version, record.warnings)


def _read_python(path: Path, source: PythonSource, timeout: float) -> Contract:
    from holon.client import BindingError
    from holon.tooling import expand_variables
    from holon_types.sources import python

    if not source.imported:
        return python.read_source(path)
    try:
        env = expand_variables(source.path, source.env, [])
        return python.import_source(path, timeout=timeout, env=env)
    except (Unreachable, BindingError) as error:
        raise Unavailable(str(error)) from error
