"""The client scenarios of the official conformance suite, auth aside."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.programs import clean_environment, loopback_only, node, node_packages

pytestmark = pytest.mark.outside

BOTH = ["tools_call", "json-schema-2020-12-preservation"]
SCENARIOS = {
    "2025-11-25": [*BOTH, "initialize", "sse-retry", "elicitation-sep1034-client-defaults"],
    "2026-07-28": [
        *BOTH,
        "request-metadata",
        "http-standard-headers",
        "http-custom-headers",
        "http-invalid-tool-headers",
        "json-schema-ref-no-deref",
        "sep-2322-client-request-state",
    ],
}


@pytest.mark.parametrize(
    ("version", "scenario"), [(v, name) for v, names in SCENARIOS.items() for name in names]
)
def test_scenario(version, scenario, tmp_path):
    runtime = node(22)
    modules = node_packages("@modelcontextprotocol/conformance@0.2.0-alpha.12")
    suite = modules / "@modelcontextprotocol" / "conformance" / "dist" / "index.js"
    driver = shlex.join([sys.executable, str(Path(__file__).with_name("conformance_driver.py"))])
    choice = ["--scenario", scenario, "--spec-version", version, "--timeout", "120000"]
    command = loopback_only(runtime, suite, "client", "--command", driver, *choice)
    env = clean_environment(tmp_path)
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8")
    report = done.stdout + done.stderr
    assert done.returncode == 0 and "OVERALL: PASSED" in report, report
