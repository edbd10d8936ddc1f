"""The `auth/*` client scenarios of the official conformance suite."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.data import ROOT
from support.programs import clean_environment, loopback_only, node, node_packages

pytestmark = pytest.mark.outside

PASSING = """
    metadata-default metadata-var1 metadata-var2 metadata-var3 metadata-issuer-mismatch
    basic-cimd pre-registration resource-mismatch authorization-server-migration
    scope-from-www-authenticate scope-from-scopes-supported scope-omitted-when-undefined
    scope-step-up scope-retry-limit offline-access-scope offline-access-not-supported
    token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none
    2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback
    iss-supported iss-not-advertised iss-supported-missing iss-wrong-issuer iss-unexpected
    iss-normalized client-credentials-jwt client-credentials-basic
""".split()  # noqa: SIM905


def run_suite(folder, *arguments):
    modules = node_packages("@modelcontextprotocol/conformance@0.2.0-alpha.12")
    suite = modules / "@modelcontextprotocol" / "conformance" / "dist" / "index.js"
    command = loopback_only(node(22), suite, *arguments)
    env = clean_environment(folder, PYTHONPATH=str(ROOT / "tests"))
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("scenario", PASSING)
def test_scenario(scenario, tmp_path):
    driver = shlex.join([sys.executable, str(Path(__file__).with_name("conformance_driver.py"))])
    choice = ["--scenario", f"auth/{scenario}", "--timeout", "600000"]
    assert "OVERALL: PASSED" in run_suite(tmp_path, "client", "--command", driver, *choice)


def test_the_manual_names_every_other_scenario(tmp_path):
    page = (ROOT / "docs/holon-sign-in.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"auth/(\S+)", run_suite(tmp_path, "list")))
    assert listed - set(PASSING) == set(re.findall(r"`auth/([\w-]+)`", page))
