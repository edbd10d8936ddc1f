"""The `holon` command line. Exit status: 0 fine, 1 a check failed, 2 bad usage or input."""

from __future__ import annotations

import functools
import io
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from holon_types import check as checking
from holon_types import console, drift
from holon_types import generate as generating
from holon_types.codegen import CallStyle
from holon_types.errors import InputError
from holon_types.files import json_text, write_text
from holon_types.generate import Policy, Selection
from holon_types.project.layout import Project
from holon_types.sources import Settings

_Command = Callable[..., int]
_PATH = click.Path(path_type=Path)

_SERVER_HELP = """
\b
SERVER is [ALIAS=] and one of:
  a Python file or its folder    ../orders
  an MCP endpoint                https://orders.example.com/mcp
  a command                      'stdio:uvx mcp-server-time'
  a contract file                orders.json
  a registry version URL         https://REGISTRY/v0.1/servers/NAME/versions/1.0.0

With none, those in pyproject.toml and server.json are used, or else those in holon.lock.
"""

_project_option = click.option(
    "--project", type=_PATH, metavar="DIR", help="The project's root.  [default: here]"
)


def _takes_request(command: _Command) -> _Command:
    """Add the arguments that choose servers, and hand them on as one `Selection`."""

    @click.argument("servers", nargs=-1, metavar="[SERVER]...")
    @click.option(
        "-s", "--server", "more", multiple=True, metavar="SERVER", help="One more server."
    )
    @click.option(
        "--mcp-config", "configs", multiple=True, type=_PATH, metavar="FILE",
        help="Use the servers of an mcp.json.",
    )  # fmt: skip
    @_project_option
    @click.option("--registry", default="", metavar="URL", help="The MCP registry to ask.")
    @click.option(
        "--import", "import_sources", is_flag=True,
        help="Import Python servers in a child process; this runs their code.",
    )  # fmt: skip
    @click.option(
        "--run-packages", is_flag=True,
        help="Download and run the package of a registry record that has no remote.",
    )  # fmt: skip
    @click.option(
        "--timeout", type=float, default=30.0, metavar="SECONDS",
        help="How long each server may take.  [default: 30]",
    )  # fmt: skip
    @functools.wraps(command)
    def run(
        servers: tuple[str, ...],
        more: tuple[str, ...],
        configs: tuple[Path, ...],
        project: Path | None,
        registry: str,
        import_sources: bool,
        run_packages: bool,
        timeout: float,
        **others: Any,
    ) -> int:
        if not timeout > 0:
            raise InputError("--timeout must be a positive number of seconds")
        # Naming servers replaces a project's dependencies, so that never happens from afar.
        found = Project.find(project or (Path() if servers or more or configs else None))
        settings = Settings(found.root, timeout, registry, run_packages)
        return command(
            Selection(found, settings, servers + more, configs, import_sources), **others
        )

    return run


def _takes_policy(command: _Command) -> _Command:
    """Add the options that say how to generate, and hand them on as one `Policy`."""

    @click.option(
        "--call-style", type=click.Choice(get_args(CallStyle)),
        help="The call form that the types describe.  [default: keywords]",
    )  # fmt: skip
    @click.option("--strict", is_flag=True, help="Exit 2 unless every contract is fresh and whole.")
    @click.option("--locked", is_flag=True, help="Exit 1 if holon.lock would change.")
    @click.option("--offline", is_flag=True, help="Read contracts from holon.lock only.")
    @functools.wraps(command)
    def run(
        selection: Selection,
        call_style: str | None,
        strict: bool,
        locked: bool,
        offline: bool,
        **others: Any,
    ) -> int:
        return command(selection, Policy(call_style, strict, locked, offline), **others)

    return run


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="holon-types")
def holon() -> None:
    """Call MCP servers as typed Python functions."""


@holon.group()
def types() -> None:
    """Generate typed clients, and check a project against them."""


@types.command(epilog=_SERVER_HELP)
@_takes_request
@_takes_policy
@click.option("--contract", metavar="SERVER", help="Only print this server's contract file.")
@click.option("-o", "--output", type=_PATH, metavar="FILE", help="Where --contract writes.")
def generate(
    selection: Selection, policy: Policy, contract: str | None, output: Path | None
) -> int:
    """Write holon/apps and holon.lock."""
    if contract is None:
        if output:
            raise InputError("-o goes with --contract; the module is always holon/apps/__init__.py")
        return 0 if generating.generate(selection, policy) else 1
    text = generating.contract_text(selection, policy, contract)
    if output and str(output) != "-":
        write_text(output, text)
    else:
        click.echo(text.encode("utf-8"), nl=False)
    return 0


@types.command(epilog=_SERVER_HELP)
@_takes_request
@_takes_policy
@click.option("--no-generate", is_flag=True, help="Check against holon/apps as it is.")
def check(selection: Selection, policy: Policy, no_generate: bool) -> int:
    """Generate, then run mypy over the project."""
    if no_generate and (selection.servers or selection.configs or policy.locked):
        raise InputError("--no-generate reads no server, so it takes none, and no --locked")
    if not (no_generate or generating.generate(selection, policy)):
        return 1
    return 0 if checking.check(selection.project) else 1


@types.command(epilog=_SERVER_HELP)
@_takes_request
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def diff(selection: Selection, as_json: bool) -> int:
    """Compare holon.lock with the servers now, and name the lines that break."""
    report = drift.diff(selection)
    if as_json:
        click.echo(json_text(report.to_json()).encode("utf-8"), nl=False)
    else:
        for line in report.to_text():
            console.say(line)
    return 1 if report.is_breaking else 0


@types.command()
@click.argument("tool", metavar="ALIAS.TOOL")
@click.argument("samples", nargs=-1, required=True, type=_PATH, metavar="SAMPLE...")
@_project_option
@click.option("--replace", is_flag=True, help="Start afresh; don't widen the schema there is.")
def learn(tool: str, samples: tuple[Path, ...], project: Path | None, replace: bool) -> int:
    """Type a tool that has no output schema, from saved results.

    A SAMPLE is a file that holds a whole MCP result, or the JSON that the tool returned.
    """
    from holon_types import learn as learning  # It needs the SDK, which is slow to import.

    learning.learn(Project.find(project), tool, samples, replace=replace)
    return 0


def main(arguments: list[str] | None = None) -> int:
    # The SDK logs tracebacks for the failures that we report in one line.
    logging.getLogger().addHandler(silence := logging.NullHandler())
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return int(holon.main(arguments, prog_name="holon", standalone_mode=False) or 0)
    except (InputError, OSError) as error:
        console.error(str(error))
        return 2
    except click.ClickException as error:
        error.show()
        return 2
    except click.Abort:
        return 130
    finally:
        logging.getLogger().removeHandler(silence)
