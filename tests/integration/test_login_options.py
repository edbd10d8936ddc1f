"""Someone who has learned one `login` knows the other."""

import re
import subprocess
import sys
from pathlib import Path


def options_of(program):
    command = [Path(sys.executable).with_name(program), "login", "--help"]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    return set(re.findall(r"^  (--[\w-]+(?: [A-Z]+\b)?)", shown, re.MULTILINE))


def test_both_take_the_same_options_but_for_how_each_names_a_server():
    assert options_of("holon") ^ options_of("halo") == {"--project DIR", "--name NAME"}
