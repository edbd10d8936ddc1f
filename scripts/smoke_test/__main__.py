"""Each distribution installs alone and does its main job; and the README works in a new project."""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from distributions import DISTRIBUTIONS, check_install
from new_project import check_new_project
from release import Release, SmokeFailure, pythons


def attempt(title, check):
    try:
        check()
    except SmokeFailure as failure:
        print(f"FAILED {title}\n{failure}", flush=True)
        return False
    print(f"ok     {title}", flush=True)
    return True


def checks(release):
    at_hand = pythons()
    newest = max(at_hand)
    for name, distribution in DISTRIBUTIONS.items():
        oldest = distribution.oldest_python
        if oldest not in at_hand:
            release.lacks(f"Python 3.{oldest}")
            oldest = min(minor for minor in at_hand if minor > oldest)
        routes = [("wheels", oldest), ("git", newest)]
        if name == "holon-types":  # It has a sibling, which is what makes the other routes hard.
            routes += [("pip", oldest), ("editable", oldest)]
        for route, minor in routes:
            check = partial(check_install, release, name, route, at_hand[minor])
            yield f"{name} by {route} on Python 3.{minor}", check
    for layout in ("--package", "--no-package"):
        yield f"the README after uv init {layout}", partial(check_new_project, release, layout)


with tempfile.TemporaryDirectory(prefix="smoke-") as scratch, ThreadPoolExecutor(2) as pool:
    try:
        release = Release.build(Path(scratch).resolve())
        passed = list(pool.map(lambda entry: attempt(*entry), checks(release)))
    except SmokeFailure as failure:
        sys.exit(str(failure))
sys.exit(0 if all(passed) else 1)
