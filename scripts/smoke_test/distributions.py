"""One distribution in a clean environment: what it brings, where that came from, and its job."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from release import NAMES, ROOT, need, run

_INSTALLED = """
import importlib.metadata, json
found = importlib.metadata.distributions()
print(json.dumps({d.name.lower().replace("_", "-"): d.read_text("direct_url.json") for d in found}))
"""


@dataclass(frozen=True)
class Distribution:
    oldest_python: int
    job: str
    siblings: tuple[str, ...] = ()
    never_brings: tuple[str, ...] = ()


DISTRIBUTIONS = {
    "holon-sh": Distribution(11, "call", never_brings=("mypy",)),
    "holon-sh[view]": Distribution(11, "view", ("holon-view",), ("mypy",)),
    "holon-types": Distribution(11, "check", ("holon-sh",)),
    "holon-view": Distribution(11, "view", never_brings=("mypy", "playwright")),
    "holon-view[check]": Distribution(11, "view"),
    "halo-format": Distribution(10, "query", never_brings=("mcp", "redis", "pydantic")),
    "halo-format[mcp,redis]": Distribution(11, "proxy"),  # mcp needs 3.11.
    "halo-format-claude": Distribution(10, "raw", ("halo-format",), ("claude-agent-sdk", "mcp")),
    "halo-format-claude[anthropic]": Distribution(10, "raw", ("halo-format",)),
    "halo-format-claude[agent-sdk]": Distribution(10, "agent", ("halo-format",)),
}


def check_install(release, requirement, route, python):
    distribution, folder = DISTRIBUTIONS[requirement], release.new_folder()
    name, bracket, extras = requirement.partition("[")
    extras, siblings = bracket + extras, distribution.siblings
    run("uv", "venv", "--python", python, *(["--seed"] if route == "pip" else []), cwd=folder)
    python = folder / ".venv/bin/python"
    install = [python, "-m", "pip", "install"] if route == "pip" else ["uv", "pip", "install"]
    if route == "git":
        url = f"git+{release.repository.as_uri()}#subdirectory=packages/{name}"
        run(*install, f"{requirement} @ {url}", cwd=folder)
    elif route == "editable":
        paths = [release.repository / "packages" / each for each in (name, *siblings)]
        run(*install, *(f"--editable={path}" for path in paths), cwd=folder)
    else:
        run(
            *install,
            f"{release.wheels[name]}{extras}",
            *map(release.wheels.get, siblings),
            cwd=folder,
        )

    installed = json.loads(run(python, "-c", _INSTALLED, cwd=folder))
    ours = installed.keys() & NAMES
    need(ours == {name, *siblings}, f"of our distributions it installed {sorted(ours)}")
    for each in ours:
        need(release.scratch.as_uri() in (installed[each] or ""), f"{each} came from the index")
    for each in distribution.never_brings:
        need(each not in installed, f"it pulls in {each}")

    shutil.copytree(ROOT / "tests/fixtures/orders", folder / "orders")
    shutil.copytree(ROOT / "tests/fixtures/caller", folder / "work")
    job = Path(__file__).parent / "jobs" / f"{distribution.job}.py"
    run(python, shutil.copy(job, folder / "work/job.py"), cwd=folder / "work")
