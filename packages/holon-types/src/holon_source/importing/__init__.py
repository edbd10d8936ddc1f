"""`--import`: the exact contract, from a child process that imports the server."""

from __future__ import annotations

import contextlib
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

from holon_source.errors import ServerFailed, SourceError
from holon_source.finding import entries, reach
from holon_source.finding.entries import Entry
from holon_source.finding.project import Project
from holon_source.listing import Listing, size

_MAX_ENTRIES = 3
_PYTHONS = ("bin/python", "Scripts/python.exe", "python.exe")
_CHILD = str(Path(__file__).with_name("child.py"))

# Run by path, the script would put our own modules in the way of the server's.
_LAUNCH = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "import runpy; runpy.run_path(sys.argv[1], run_name='__main__')"
)


def import_server(
    path: Path, command: str, warn: Callable[[str], None], env: Mapping[str, str], timeout: float
) -> Listing:
    """A server's listing, as it gives that itself. What `warn` is told is not for storing."""
    start = entries.checked(path)
    folder = start if start.is_dir() else start.parent
    if not (likely := reach.likely_entries(start)[:_MAX_ENTRIES]):
        raise SourceError(f"{path}: found no Python file to import")
    variables = {**os.environ, **env}
    empty: list[Listing] = []
    failures: list[ServerFailed] = []
    for entry in likely:
        try:
            listing = _Attempt(entry, folder, variables, timeout).listing(path, command, warn)
        except _NoServer as failure:
            failures.append(failure)
            continue
        if size(listing):
            return listing
        empty.append(listing)
    if not empty:
        raise failures[0]
    return empty[0]


class _NoServer(ServerFailed):
    """An entry ran well but made no server, so another may be the right one."""


class _Attempt:
    """Running the server from one entry."""

    def __init__(self, entry: Entry, folder: Path, env: dict[str, str], timeout: float) -> None:
        self._entry, self._env, self._timeout = entry, env, timeout
        self._project = Project(entry.file, folder)
        homes = (self._project.environment, env.get("VIRTUAL_ENV") or env.get("CONDA_PREFIX"))
        pythons = (Path(home, name) for home in homes if home for name in _PYTHONS)
        self._python = next((str(each) for each in pythons if each.is_file()), sys.executable)

    def listing(self, path: Path, command: str, warn: Callable[[str], None]) -> Listing:
        answer = self._ask(start=True)
        if "error" not in answer:
            return {**answer["contract"], "identity": answer["identity"], "gaps": []}
        cause, way_out = answer["error"], self._way_out(command)
        if cause.startswith(("ModuleNotFoundError", "neither mcp")):
            way_out = "install its dependencies there, or activate an environment that has them"
        unstarted = self._ask(start=False) if answer.get("stage") == "starting" else {}
        if size(unstarted.get("contract", {})):
            warn(f"its entry point failed ({cause}); {way_out}")
            gap = "the entry point did not get as far as serving, so what it would add is missing"
            gaps = [f"{self._project.label(self._entry.file)}: {gap}"]
            return {**unstarted["contract"], "identity": unstarted["identity"], "gaps": gaps}
        kind = _NoServer if answer.get("stage") == "searching" else ServerFailed
        raise kind(f"{path}: can't import the server with {self._python} ({way_out}): {cause}")

    def _way_out(self, command: str) -> str:
        """How to start the server as its users do."""
        entry, project, python = self._entry, self._project, self._python
        words = [python, str(entry.file)]
        if entry.script and (script := Path(python).with_name(entry.script)).is_file():
            words = [str(script)]
        elif entry.script and project.home:
            words = ["uv", "run", "--project", str(project.home), entry.script]
        elif project.site:
            words = [python, "-m", project.module_name(entry.file).removesuffix(".__main__")]
        # With a space at its end it is always quoted, which shows where arguments go.
        command += " " + shlex.quote(f"stdio:{shlex.join(words)} ")
        return f"to start it by its own command, adding any arguments inside the quotes: {command}"

    def _ask(self, *, start: bool) -> dict[str, Any]:
        """The child's answer: `contract` and `identity`, or an `error` and its `stage`."""
        entry, project = self._entry, self._project
        with tempfile.TemporaryDirectory(prefix="holon-", ignore_cleanup_errors=True) as scratch:
            reply, log = Path(scratch, "reply.json"), Path(scratch, "output")
            request = {
                "reply": reply,
                "first_paths": [] if project.site and project.environment else project.roots,
                "last_paths": project.roots + ([] if project.site else [entry.file.parent]),
                "file": entry.file,
                "module": project.module_name(entry.file),
                "function": entry.function,
                "start": start,
            }
            command = [self._python, "-B", "-c", _LAUNCH, _CHILD, json.dumps(request, default=str)]
            cwd = Path(scratch) if project.site else project.home or project.folder
            ending = _run(command, cwd, self._env, self._timeout, log)
            answer: dict[str, Any] = {}
            with contextlib.suppress(OSError, ValueError):
                answer = json.loads(reply.read_text(encoding="utf-8"))
            if "contract" not in answer:
                words = _last_line(log) if answer.get("quiet", True) else ""
                answer["error"] = " ".join(f"{answer.get('error', ending)}{words}".split())[:600]
        return answer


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
