"""The working tree as users would get it: wheels, sdists and a git repository."""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NAMES = sorted(folder.name for folder in (ROOT / "packages").iterdir() if folder.is_dir())
_OF_THE_CHECKOUT = ("VIRTUAL_ENV", "UV_PYTHON", "UV_RESOLUTION", "PYTHONPATH", "MYPYPATH")


class SmokeFailure(Exception):
    pass


def need(condition, complaint):
    if not condition:
        raise SmokeFailure(complaint)


def run(*command, cwd, **variables):
    """A command's output, standard error included."""
    env = {name: value for name, value in os.environ.items() if name not in _OF_THE_CHECKOUT}
    done = subprocess.run(
        command,
        cwd=cwd,
        env=env | {"UV_EXCLUDE_NEWER": _resolved_before()} | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    need(done.returncode == 0, f"$ {' '.join(map(str, command))}\n{done.stdout}")
    return done.stdout


def pythons():
    """The installed interpreters from 3.10 on, by minor version."""
    found = {sys.version_info.minor: sys.executable}
    search = os.pathsep.join([*map(str, ROOT.glob(".tools/python3.*/bin")), os.environ["PATH"]])
    for minor in range(10, 20):
        path = shutil.which(f"python3.{minor}", path=search)
        if path and subprocess.run([path, "-c", ""], capture_output=True).returncode == 0:
            found.setdefault(minor, path)
    return found


@dataclass(frozen=True)
class Release:
    scratch: Path
    repository: Path
    wheels: dict[str, Path]

    @classmethod
    def build(cls, scratch):
        repository, dist = scratch / "repository", scratch / "dist"
        listed = run(
            "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
        )
        for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
        git = ["git", "-c", "user.name=smoke", "-c", "user.email=smoke@example.com"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The working tree"]):
            run(*git, *step, cwd=repository)
        # uv builds each wheel from its sdist, so this tries both.
        run("uv", "build", "--all-packages", "--no-sources", "--out-dir", dist, cwd=repository)
        wheels = {name: next(dist.glob(f"{name.replace('-', '_')}-*.whl")) for name in NAMES}
        _check_files(wheels)
        return cls(scratch, repository, wheels)

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def lacks(self, program):
        need(not os.environ.get("CI"), f"{program} is not installed")
        print(f"{program} is not installed, so a later one stands in")


def _check_files(wheels):
    owners = {}
    for name, wheel in wheels.items():
        with zipfile.ZipFile(wheel) as archive:
            files = [file for file in archive.namelist() if not file.endswith("/")]
        for file in files:
            need(
                owners.setdefault(file, name) == name, f"{owners[file]} and {name} both own {file}"
            )
        # Type checkers must pass over `holon/apps.py`, and find the generated package.
        for file in (file for file in files if file.endswith(".py") and file != "holon/apps.py"):
            parts = file.split("/")
            package = "/".join(parts[: 2 if parts[0] == "holon" else 1])
            need(f"{package}/py.typed" in files, f"{name}: {file} is in no typed package")


def _resolved_before():
    return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["uv"][
        "exclude-newer"
    ]
