"""The published halo-format 0.4.0, in an environment of its own."""

import json
import subprocess

from support.programs import python_with


def peer_python():
    return python_with("halo-format==0.4.0", "halo-format-claude==0.4.0")


def run_peer(code, given=None):
    """Run code there, with `given` and `halo` defined; returns what it leaves in `result`."""
    program = (
        "import json, sys, halo_format as halo\n"
        f"given = json.load(sys.stdin)\n{code}\njson.dump(result, sys.stdout)"
    )
    done = subprocess.run(
        [peer_python(), "-I", "-c", program],
        input=json.dumps(given),
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
