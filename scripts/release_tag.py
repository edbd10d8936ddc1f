"""Prints the distribution that a tag `<distribution>-v<version>` releases, or fails."""

import sys
import tomllib
from pathlib import Path

versions = {}
for file in sorted(Path(__file__).resolve().parents[1].glob("packages/*/pyproject.toml")):
    project = tomllib.loads(file.read_text(encoding="utf-8"))["project"]
    versions[project["name"]] = project["version"]

name, _, version = sys.argv[1].rpartition("-v")
if name not in versions:
    sys.exit(f"{sys.argv[1]} is not <distribution>-v<version>, for one of {', '.join(versions)}")
if version != versions[name]:
    sys.exit(f"the tag says {version}, but {name} is at {versions[name]}")
print(name)
