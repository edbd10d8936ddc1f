"""An MCP Apps host: Vite, the official client and bridge, and headless Chromium."""

import contextlib
import json
import shutil
import subprocess

from starlette.staticfiles import StaticFiles

from support.data import ROOT
from support.programs import clean_environment, missing, node, node_packages, program
from support.servers import serve

CHECKOUT = ROOT / "docs" / "examples" / "checkout"
_PLAYWRIGHT = "playwright-core@1.66.1"
_PAGE = (
    '<!doctype html><link rel="icon" href="data:,"><script type="module" src="/page.js"></script>'
)


class AppHost:
    """Runs the commands of tests/holon_view/host/driver.mjs: `host("click", "#pay")`."""

    def __init__(self, folder, process):
        self.folder = folder
        """Projects below this folder find the npm packages."""
        self._process = process

    def __call__(self, *command):
        print(json.dumps(command, default=str), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        assert line, "the host ended"
        reply = json.loads(line)
        assert "error" not in reply, reply["error"]
        return reply["value"]

    @contextlib.contextmanager
    def showing(self, server, tool, arguments):
        """Serve `server` over HTTP, call its tool and show the tool's view."""
        with serve(server.streamable_http_app()) as url:
            self("open", f"{url}/mcp", tool, arguments)
            try:
                yield
            finally:
                self("close")


def link_packages(folder):
    """Give the projects below `folder` the npm packages that the checkout example pins."""
    example = json.loads((CHECKOUT / "package.json").read_text(encoding="utf-8"))
    pins = example["dependencies"] | example["devDependencies"]
    packages = node_packages(*(f"{name}@{version}" for name, version in pins.items()), _PLAYWRIGHT)
    try:
        (folder / "node_modules").symlink_to(packages, target_is_directory=True)
    except OSError:
        missing("symbolic links cannot be made")


def built_checkout(folder):
    """A copy of the checkout example below `folder`, with its page built."""
    link_packages(folder)
    ignore = shutil.ignore_patterns("node_modules", "dist")
    project = shutil.copytree(CHECKOUT, folder / "checkout", ignore=ignore)
    vite = folder / "node_modules" / "vite" / "bin" / "vite.js"
    subprocess.run(
        [node(22), vite, "build"], cwd=project, env=clean_environment(folder), check=True
    )
    return project


@contextlib.contextmanager
def app_host(folder):
    """Start a host that works in `folder`."""
    command = [node(22), folder / "host" / "driver.mjs", program("chromium", "google-chrome")]
    link_packages(folder)
    shutil.copytree(ROOT / "tests" / "holon_view" / "host", folder / "host")
    (folder / "host" / "index.html").write_text(_PAGE, encoding="utf-8")

    # Chromium keeps a socket in TMPDIR, and a socket's path must be short.
    env = clean_environment(folder)
    del env["TMPDIR"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with (
        serve(StaticFiles(directory=folder / "host" / "dist", html=True, check_dir=False)) as url,
        subprocess.Popen([*command, url], env=env, **pipes) as process,
    ):
        host = AppHost(folder, process)
        host("build", {"root": folder / "host"})
        yield host
