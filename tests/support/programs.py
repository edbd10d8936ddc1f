"""Programs that we did not write: finding, installing and confining them."""

import contextlib
import functools
import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from filelock import FileLock

from support.data import ROOT

TOOLS = ROOT / ".tools"
PATH = os.pathsep.join([str(TOOLS / "conda" / "bin"), os.environ.get("PATH", "")])
_WORKSPACE = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
RESOLVED_BEFORE = _WORKSPACE["tool"]["uv"]["exclude-newer"]

# A new network namespace starts with its loopback interface down.
_RAISE_LOOPBACK = """
import fcntl, os, socket, struct, sys
with socket.socket() as s:
    fcntl.ioctl(s, 0x8914, struct.pack("16sH22x", b"lo", 0x41))
os.execvp(sys.argv[1], sys.argv[1:])
"""


def missing(reason):
    """Skip on a user's machine; fail in CI on Linux, where `.ci/run` installs everything."""
    if os.environ.get("CI") and sys.platform == "linux":
        pytest.fail(reason)
    pytest.skip(reason)


def program(*names):
    """The path of the first of these programs that is installed."""
    for name in names:
        if found := shutil.which(name, path=PATH):
            return found
    return missing(f"{names[0]} is not installed")


def node(major=20):
    """The path of Node.js, at this major version or later."""
    path = program("node")
    version = subprocess.check_output([path, "--version"], encoding="utf-8")
    if int(version.lstrip("v").split(".")[0]) < major:
        missing(f"Node.js {major} or later is needed, found {version.strip()}")
    return path


def node_packages(*specs):
    """A `node_modules` folder holding these npm packages, installed once into `.tools`."""
    npm = program("npm")
    with _installed_once("node", specs) as (folder, is_new):
        if is_new:
            (folder / "package.json").write_text("{}", encoding="utf-8")
            _install([npm, "install", "--ignore-scripts", "--prefix", folder, *specs])
    return folder / "node_modules"


def python_with(*requirements):
    """The Python of a separate environment holding these packages, made once in `.tools`."""
    uv = program("uv")
    with _installed_once("python", (sys.version, *requirements)) as (folder, is_new):
        python = folder / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        if is_new:
            _install([uv, "venv", "--no-config", "--python", sys.executable, folder / "venv"])
            options = ["--no-config", "--compile-bytecode", "--exclude-newer", RESOLVED_BEFORE]
            _install([uv, "pip", "install", *options, "--python", python, *requirements])
    return python


def loopback_only(*command):
    """The command, wrapped to run in a network namespace that has loopback and nothing else.

    An HTTP server and its client must be started by one such command to reach each other.
    """
    if not _can_unshare():
        missing("a loopback-only network namespace (unshare -n) is not available")
    wrapper = ["unshare", "-rn", sys.executable, "-I", "-S", "-c", _RAISE_LOOPBACK]
    return [*wrapper, *map(str, command)]


def clean_environment(home, **variables):
    """An environment with none of this machine's settings or credentials."""
    return {"PATH": PATH, "HOME": str(home), "TMPDIR": str(home), **variables}


@functools.cache
def _can_unshare():
    if shutil.which("unshare") is None:
        return False
    return subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode == 0


@contextlib.contextmanager
def _installed_once(kind, key):
    folder = TOOLS / kind / hashlib.sha256(repr(key).encode()).hexdigest()[:12]
    folder.parent.mkdir(parents=True, exist_ok=True)
    done = folder / "installed"
    with FileLock(folder.with_suffix(".lock")):
        is_new = not done.exists()
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        yield folder, is_new
        done.touch()


def _install(command):
    env = {**os.environ, "PATH": PATH}
    done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8")
    if done.returncode:
        missing(f"{Path(command[0]).name} could not install: {done.stderr[-2000:]}")
