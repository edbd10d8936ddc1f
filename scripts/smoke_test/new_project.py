"""The README's install lines in a project fresh from `uv init`, and then that project's wheel."""

import re
import shutil
import sys

from release import ROOT, need, run

_PROGRAM = """\
import runpy
import sys

from holon.apps import create_sync_apps


def main() -> None:
    orders = create_sync_apps({"orders": {"server": runpy.run_path(sys.argv[1])["server"]}}).orders
    print(orders.tools.lookup(id="A7")["total"])
"""


def check_new_project(release, layout):
    folder = release.new_folder()
    server = shutil.copytree(ROOT / "docs/examples/orders", folder / "orders") / "server.py"
    run("uv", "init", layout, "--python", sys.executable, "my-app", cwd=folder)
    project, is_flat = folder / "my-app", layout == "--no-package"
    module, file = ("main", "main.py") if is_flat else ("my_app", "src/my_app/__init__.py")
    (project / file).write_text(_PROGRAM, encoding="utf-8")

    lines = _block("README.md", "sh", "uv add")
    output = run("bash", "-ec", lines, cwd=project, REPO=release.repository.as_uri())
    need("Success: no issues found" in output, output)
    need(is_flat or "would leave out holon/apps" in output, f"no warning of the wheel:\n{output}")

    settings = _block("docs/holon-command.md", "toml", "setuptools" if is_flat else "build-backend")
    with (project / "pyproject.toml").open("a", encoding="utf-8") as pyproject:
        pyproject.write(f"\n{settings}")
    output = run("uv", "run", "holon", "types", "check", cwd=project)
    need("would leave out" not in output, output)
    run("uv", "build", "--wheel", "--out-dir", folder / "dist", cwd=project)
    run("uv", "venv", "--python", sys.executable, cwd=folder)
    run("uv", "pip", "install", *folder.glob("dist/*.whl"), release.wheels["holon-sh"], cwd=folder)
    call = f"import {module}; {module}.main()"
    output = run(folder / ".venv/bin/python", "-c", call, server, cwd=folder)
    need(output == "42.5\n", output)


def _block(page, language, word):
    """The first code block of a page that holds this word."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    return next(block for block in blocks if word in block)
