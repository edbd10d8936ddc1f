"""The example loops, run unchanged against the scripted API."""

import os
import subprocess
import sys

import pytest

from support.claude_cli import isolated
from support.data import ROOT
from support.halo_results import answers
from support.messages_api import call, scripted_api


def run_example(name, list_orders, fetch):
    steps = (
        call(list_orders),
        call(fetch, refs=["count_by(m1.orders, &status).open"]),
        lambda seen: f"{answers(seen.texts(1)[0])[0]['value']} are open.",
    )
    with scripted_api(*steps) as (url, seen):
        command = [sys.executable, ROOT / "docs" / "examples" / name]
        environment = {**os.environ, "ANTHROPIC_BASE_URL": url}
        printed = subprocess.check_output(command, env=environment, encoding="utf-8")
    return printed, len(seen.texts(0)[0])


def examples_run():
    return [
        run_example("messages_loop.py", "list_orders", "halo_fetch"),
        run_example("agent_sdk_loop.py", "mcp__shop__list_orders", "mcp__halo__halo_fetch"),
    ]


@pytest.mark.outside
def test_each_example_answers_from_a_map(tmp_path):
    for printed, size_shown in isolated(examples_run, tmp_path):
        assert printed == "1250 are open.\n"
        assert size_shown < 3_000
