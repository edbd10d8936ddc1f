import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import version

import pytest

from support.data import ROOT
from support.programs import program


def release(tag):
    command = [sys.executable, ROOT / "scripts/release_tag.py", tag]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("name", ["holon-view", "halo-format", "halo-format-claude"])
def test_a_tag_releases_one_distribution(name):
    assert release(f"{name}-v{version(name)}").stdout == f"{name}\n"


@pytest.mark.parametrize(
    ("tag", "cause"), [("holon-sh-v0.0.9", "the tag says 0.0.9"), ("v1.0", "is not <distribution>")]
)
def test_a_wrong_tag_is_refused(tag, cause):
    done = release(tag)
    assert (done.returncode, done.stdout, done.stderr.count(cause)) == (1, "", 1)


def test_the_workflows_pass_actionlint():
    command = [program("actionlint"), *ROOT.glob(".github/workflows/*.yml")]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize(
    ("command", "distribution"),
    [
        ("holon", "holon-types"),
        ("holon-view", "holon-view"),
        ("halo", "halo-format"),
        ("halo-claude", "halo-format-claude"),
    ],
)
def test_each_command_tells_its_version(command, distribution):
    program = shutil.which(command, path=sysconfig.get_path("scripts"))
    said = subprocess.check_output([program, "--version"], encoding="utf-8")
    assert said.split()[-1] == version(distribution)
