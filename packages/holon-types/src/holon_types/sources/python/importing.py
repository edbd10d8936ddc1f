"""`--import`: the exact contract, from a child process that imports the server."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from holon_types.contract import Contract
from holon_types.errors import InputError, Unreachable

from . import entries
from .project import Project
from .reading import SeveralServers, find_server
from .startup import Finding, Reference

# Run by path, the script would put our own modules in the way of the server's.
_LAUNCH = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "import runpy; runpy.run_path(sys.argv[1], run_name='__main__')"
)


def import_source(
    path: Path, *, timeout: float = 60.0, env: Mapping[str, str] | None = None
) -> Contract:
    """The contract of the server in a Python file or a folder, as the server itself lists it.

    This runs the server's code, in its own environment, with `env` added to our variables.

    Raises:
        InputError: The path doesn't exist, or holds no Python or several servers.
        Unreachable: The server failed, or listed nothing within `timeout` seconds.
    """
    start = entries.checked(path)
    folder = start if start.is_dir() else start.parent
    finding = _hint(path)
    entry = finding.entry if finding else next((e for t in entries.tiers(start) for e in t), None)
    if entry is None:
        raise InputError(f"{path}: found no Python file to import")
    project = Project(entry.file, folder)
    variables = {**os.environ, **(env or {})}

    def reference(target: Reference | None) -> list[str] | None:
        return [project.module_name(target.file), target.name] if target else None

    name = project.module_name(entry.file)
    beside = [] if project.site else [entry.file.parent]
    with tempfile.TemporaryDirectory(prefix="holon-", ignore_cleanup_errors=True) as scratch:
        reply = Path(scratch, "reply.json")
        request = {
            "reply": str(reply),
            "first_paths": []
            if project.site and project.environment
            else [str(root) for root in project.roots],
            "last_paths": [str(root) for root in (*project.roots, *beside)],
            "file": str(entry.file),
            "module": name,
            "function": entry.function,
            "variable": reference(finding.variable if finding else None),
            "factory": reference(finding.factory if finding else None),
            "needs_start": finding is None or finding.needs_start,
        }
        script = Path(__file__).with_name("child.py")
        python = _python(project, variables)
        command = [python, "-B", "-c", _LAUNCH, str(script), json.dumps(request)]
        cwd = Path(scratch) if project.site else project.home or folder
        ending = _run(path, command, cwd, variables, timeout, Path(scratch, "output"))
        answer: dict[str, Any] = {"error": ending}
        with contextlib.suppress(OSError, ValueError):
            answer = json.loads(reply.read_text(encoding="utf-8"))
        if "error" in answer:
            last_words = _last_line(Path(scratch, "output")) if answer.get("quiet", True) else ""
            cause = " ".join(f"{answer['error']}{last_words}".split())[:600]
            raise Unreachable(f"{path}: importing the server with {python} failed: {cause}")
    return Contract.from_json(answer["contract"], answer["identity"])


def _hint(path: Path) -> Finding | None:
    """What reading the source says about where the server is, if reading gets that far."""
    try:
        return find_server(path)
    except SeveralServers:
        raise
    except InputError:
        return None


def _python(project: Project, variables: Mapping[str, str]) -> str:
    active = variables.get("VIRTUAL_ENV") or variables.get("CONDA_PREFIX")
    for environment in (project.environment, active and Path(active)):
        for name in ("bin/python", "Scripts/python.exe", "python.exe") if environment else ():
            if environment and (environment / name).is_file():
                return str(environment / name)
    return sys.executable


def _run(
    path: Path, command: list[str], cwd: Path, env: dict[str, str], timeout: float, log: Path
) -> str:
    """Run the child to its end, and say how it ended."""
    try:
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
    except (OSError, ValueError) as error:
        raise Unreachable(f"{path}: can't start {command[0]}: {error}") from error
    try:
        return f"it ended with status {process.wait(timeout)}"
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
        lines = output.read().decode("utf-8", "replace").strip().splitlines()
    return f"; its last words were: {lines[-1]}" if lines else ""
