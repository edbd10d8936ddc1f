"""The warning is held against the wheels that the backends really build."""

import subprocess
import zipfile

import pytest

from holon_types.commands.check.wheel import omission
from holon_types.project.layout import Project
from support.programs import program
from support.projects import write

HATCH = "[tool.hatch.build.targets.wheel]\n"
BOTH = f'{HATCH}packages = ["src/my_app", "src/holon"]'
BACKENDS = {
    "hatchling": "hatchling.build",
    "uv_build": "uv_build",
    "setuptools": "setuptools.build_meta",
}


@pytest.mark.outside
@pytest.mark.parametrize(
    ("backend", "settings", "ignored", "remedy"),
    [
        ("hatchling", "", "", 'packages = ["src/my_app", "src/holon"]'),
        ("hatchling", BOTH, "", None),
        ("hatchling", BOTH, "holon/", ".gitignore"),
        ("uv_build", "", "", 'module-name = ["my_app", "holon.apps"]'),
        ("uv_build", '[tool.uv.build-backend]\nmodule-name = ["my_app", "holon.apps"]', "", None),
        ("setuptools", "", "", None),
        (
            "setuptools",
            '[tool.setuptools.packages.find]\nwhere = ["src"]\ninclude = ["my*"]',
            "",
            "include",
        ),
    ],
)
def test_the_warning_matches_the_wheel(tmp_path, backend, settings, ignored, remedy):
    project = '[project]\nname = "my-app"\nversion = "1"'
    build = f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"'
    write(tmp_path, {"pyproject.toml": f"{project}\n{build}\n{settings}", ".gitignore": ignored})
    write(tmp_path, {"src/my_app/__init__.py": "", "src/holon/apps/__init__.py": ""})
    warning = omission(Project.find(tmp_path))
    subprocess.run([program("uv"), "build", "--wheel", "--quiet"], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert ("holon/apps/__init__.py" in wheel.namelist()) == (remedy is None)
    assert warning is None if remedy is None else remedy in warning


def test_a_project_that_builds_no_wheel_gets_no_warning(tmp_path):
    write(tmp_path, {"pyproject.toml": '[project]\nname = "script"'})
    assert omission(Project.find(tmp_path)) is None
