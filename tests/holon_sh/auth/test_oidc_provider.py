"""Real clients, a protected server and `oidc-provider`, in a namespace that has only loopback."""

import json
import subprocess
import sys

import pytest

from support import programs
from support.data import ROOT

pytestmark = pytest.mark.outside

BOTH = ["alice", "refunded"]


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    command = programs.loopback_only(
        sys.executable,
        ROOT / "tests/fixtures/auth/against_oidc_provider.py",
        programs.node(22),
        programs.node_packages("oidc-provider@9.16.1"),
        programs.node_packages("@modelcontextprotocol/sdk@1.32.3"),
    )
    home = tmp_path_factory.mktemp("home")
    env = programs.clean_environment(home, PYTHONPATH=str(ROOT / "tests"))
    done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("client", ["python", "typescript"])
def test_one_sign_in_covers_every_tool(outcomes, client):
    assert outcomes[client] == {"results": BOTH, "visits": 1}


def test_the_python_client_steps_up(outcomes):
    assert outcomes["python, in steps"] == {"results": BOTH, "visits": 2}


def test_a_client_that_keeps_its_registration_cannot_step_up(outcomes):
    """This is what `sign_in_scopes` is for."""
    assert outcomes["typescript, in steps"]["results"] == ["alice", "invalid_scope"]


def test_holon_signs_in_refreshes_steps_up_and_revokes(outcomes):
    advice = "run `holon login orders --scope read --scope refund`"
    assert outcomes["holon, in steps"] == ["alice", advice, "refunded", True]
