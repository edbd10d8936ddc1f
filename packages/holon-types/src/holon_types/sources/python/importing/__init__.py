"""`--import`: the exact contract, from a child process that imports the server."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from holon_types.contract import Contract
from holon_types.errors import InputError, Unreachable
from holon_types.sources.python.finding import entries, reach
from holon_types.sources.python.finding.entries import Entry
from holon_types.sources.python.finding.project import Project

_MAX_ENTRIES = 3

# Run by path, the script would put our own modules in the way of the server's.
_LAUNCH = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "import runpy; runpy.run_path(sys.argv[1], run_name='__main__')"
)


def import_source(
    path: Path,
    *,
    timeout: float = 60.0,
    env: Mapping[str, str] | None = None,
    warn: Callable[[str], None] = lambda text: None,
) -> Contract:
    """The contract of the server in a Python file or a folder, as the server itself lists it.

    This runs the server's code, in its own environment, with `env` added to our variables. If
    the contract has a gap, `warn` is told the cause and a command, which are not for storing.

    Raises:
        InputError: The path doesn't exist, or holds no Python or several servers.
        Unreachable: The server failed, or listed nothing within `timeout` seconds.
    """
    start = entries.checked(path)
    folder = start if start.is_dir() else start.parent
    likely = reach.likely_entries(start)[:_MAX_ENTRIES]
    if not likely:
        raise InputError(f"{path}: found no Python file to import")
    variables = {**os.environ, **(env or {})}
    empty: list[Contract] = []
    failures: list[Unreachable] = []
    for entry in likely:
        try:
            contract = _contract(path, entry, Project(entry.file, folder), variables, timeout, warn)
        except _NoServer as failure:
            failures.append(failure)
            continue
        if contract.size:
            return contract
        empty.append(contract)
    if not empty:
        raise failures[0]
    return empty[0]


class _NoServer(Unreachable):
    """An entry ran well but made no server, so another may be the right one."""


def _contract(
    path: Path,
    entry: Entry,
    project: Project,
    variables: dict[str, str],
    timeout: float,
    warn: Callable[[str], None],
) -> Contract:
    python = _python(project, variables)
    answer = _ask(python, entry, project, variables, timeout, start=True)
    if "error" not in answer:
        return Contract.from_json(answer["contract"], answer["identity"])
    command = _way_out(python, entry, project)
    way_out = f"to start it by its own command, adding any arguments inside the quotes: {command}"
    if answer.get("stage") == "starting":
        unstarted = _ask(python, entry, project, variables, timeout, start=False)
        contract = Contract.from_json(unstarted.get("contract", {}), unstarted.get("identity"))
        if contract.size:
            warn(f"its entry point failed ({answer['error']}); {way_out}")
            gap = (
                f"{project.label(entry.file)}: the entry point did not get as far as serving, so "
                "whatever it would add is missing"
            )
            return dataclasses.replace(contract, gaps=(gap,))
    kind = _NoServer if answer.get("stage") == "searching" else Unreachable
    raise kind(f"{path}: can't import the server with {python} ({way_out}): {answer['error']}")


def _way_out(python: str, entry: Entry, project: Project) -> str:
    """The command that starts the server as its users do."""
    module = project.module_name(entry.file)
    words = [python, str(entry.file)]
    if entry.script and (script := Path(python).with_name(entry.script)).is_file():
        words = [str(script)]
    elif entry.script and project.home:
        words = ["uv", "run", "--project", str(project.home), entry.script]
    elif project.site:
        words = [python, "-m", module.removesuffix(".__main__")]
    # With a space at its end it is always quoted, which shows where arguments go.
    return f"holon types generate --contract {shlex.quote(f'stdio:{shlex.join(words)} ')}"


def _ask(
    python: str, entry: Entry, project: Project, env: dict[str, str], timeout: float, *, start: bool
) -> dict[str, Any]:
    """The child's answer: `contract` and `identity`, or an `error` and the `stage` it came at."""
    beside = [] if project.site else [entry.file.parent]
    first = [] if project.site and project.environment else project.roots
    with tempfile.TemporaryDirectory(prefix="holon-", ignore_cleanup_errors=True) as scratch:
        reply, log = Path(scratch, "reply.json"), Path(scratch, "output")
        request = {
            "reply": str(reply),
            "first_paths": [str(root) for root in first],
            "last_paths": [str(root) for root in (*project.roots, *beside)],
            "file": str(entry.file),
            "module": project.module_name(entry.file),
            "function": entry.function,
            "start": start,
        }
        script = Path(__file__).with_name("child.py")
        command = [python, "-B", "-c", _LAUNCH, str(script), json.dumps(request)]
        cwd = Path(scratch) if project.site else project.home or project.folder
        ending = _run(command, cwd, env, timeout, log)
        answer: dict[str, Any] = {}
        with contextlib.suppress(OSError, ValueError):
            answer = json.loads(reply.read_text(encoding="utf-8"))
        if "contract" not in answer:
            last_words = _last_line(log) if answer.get("quiet", True) else ""
            answer["error"] = " ".join(f"{answer.get('error', ending)}{last_words}".split())[:600]
    return answer


def _python(project: Project, variables: Mapping[str, str]) -> str:
    active = variables.get("VIRTUAL_ENV") or variables.get("CONDA_PREFIX")
    for environment in (project.environment, active and Path(active)):
        for name in ("bin/python", "Scripts/python.exe", "python.exe") if environment else ():
            if environment and (environment / name).is_file():
                return str(environment / name)
    return sys.executable


def _run(command: list[str], cwd: Path, env: dict[str, str], timeout: float, log: Path) -> str:
    """Run the child to its end, and say how it ended."""
    try:
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE,  # Some servers refuse to start without one.
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
    except (OSError, ValueError) as error:
        return f"it can't be started: {error}"
    try:
        process.communicate(timeout=timeout)
        return f"it ended with status {process.returncode}"
    except subprocess.TimeoutExpired:
        return f"it listed nothing within {timeout:g} s"
    finally:
        _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    """End the child and whatever it started."""
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _last_line(log: Path) -> str:
    with log.open("rb") as output:
        output.seek(max(0, log.stat().st_size - 4000))
        lines = output.read().decode("utf-8", "replace").splitlines()
    lines = [line.strip() for line in lines if any(map(str.isalnum, line))]
    return f"; its last words were: {lines[-1]}" if lines else ""
