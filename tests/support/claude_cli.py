"""Running the Agent SDK's bundled CLI against the scripted Messages API, cut off from all else.

The SDK hands its whole environment to the CLI. So a scenario runs in a child process that has a
clean environment and a dummy key, in a network namespace with nothing but loopback.
"""

import asyncio
import dataclasses
import importlib.util
import inspect
import os
import pickle
import subprocess
import sys
from pathlib import Path

from support.data import ROOT
from support.messages_api import scripted_api
from support.programs import clean_environment, loopback_only

_DUMMY_KEY = "dummy-key-for-the-scripted-api"
_CHILD = """
import pickle, runpy, sys
file, name, output = sys.argv[1:]
outcome = runpy.run_path(file)[name]()
with open(output, "wb") as stream:
    pickle.dump(outcome, stream)
"""


def isolated(scenario, folder):
    """Call a module-level function in the isolated child, in `folder`/work; returns its result."""
    home, work, output = folder / "home", folder / "work", folder / "outcome.pickle"
    home.mkdir(exist_ok=True)
    work.mkdir(exist_ok=True)
    environment = clean_environment(
        home,
        PYTHONPATH=str(ROOT / "tests"),
        SHELL="/bin/bash",
        ANTHROPIC_API_KEY=_DUMMY_KEY,
        CLAUDE_CONFIG_DIR=str(home / "config"),
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        DISABLE_TELEMETRY="1",
        DISABLE_ERROR_REPORTING="1",
        DISABLE_AUTOUPDATER="1",
    )
    file = Path(inspect.getfile(scenario)).resolve()
    command = loopback_only(sys.executable, "-c", _CHILD, file, scenario.__name__, output)
    done = subprocess.run(
        command, env=environment, cwd=work, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-4000:]
    return pickle.loads(output.read_bytes())


def claude_code(*steps, flags=(), cwd=None, env=None):
    """Inside `isolated`: run the bare CLI through the steps, on the settings that it finds.

    Nobody is there to answer a prompt, so a call that needs one is refused. Gives the transcript.
    """
    assert os.environ.get("ANTHROPIC_API_KEY") == _DUMMY_KEY, "call this inside `isolated`"
    sdk = Path(importlib.util.find_spec("claude_agent_sdk").origin).parent
    patience = {"MCP_TIMEOUT": "120000", "MCP_CONNECT_TIMEOUT_MS": "120000"}
    with scripted_api(*steps) as (url, transcript):
        env = {**os.environ, **patience, **(env or {}), "ANTHROPIC_BASE_URL": url}
        command = [sdk / "_bundled" / "claude", "--print", "Go.", *flags]
        subprocess.run(command, env=env, cwd=cwd, check=True)
    return transcript


def converse(options, *steps, **script):
    """Inside `isolated`: run the CLI with these options through the steps; the transcript."""
    from claude_agent_sdk import query

    assert os.environ.get("ANTHROPIC_API_KEY") == _DUMMY_KEY, "call this inside `isolated`"

    async def drain(options):
        async for _ in query(prompt="Go.", options=options):
            pass

    with scripted_api(*steps, **script) as (url, transcript):
        env = {**options.env, "ANTHROPIC_BASE_URL": url}
        sources = options.setting_sources or []
        asyncio.run(drain(dataclasses.replace(options, env=env, setting_sources=sources)))
    return transcript
