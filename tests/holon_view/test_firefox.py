"""The preview's main path in Firefox, which Playwright can drive only in a build of its own.

The test runs this file again in a namespace that has loopback alone, and that speaks WebDriver.
"""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import pytest

from support.app_host import built_checkout
from support.data import ROOT
from support.programs import TOOLS, clean_environment, loopback_only, program
from support.servers import free_port, listening
from support.view_preview import preview

pytestmark = pytest.mark.outside

LONG = 1234567890123456789
CONTROL_ENTER = "\ue009\ue007"
SERVER = """
from server import server

@server.tool()
def twice(number: int) -> int:
    return 2 * number

server.run()
"""


def test_the_main_path_runs_in_firefox(tmp_path):
    driver = program("geckodriver", TOOLS / "firefox" / "bin" / "geckodriver")
    firefox = program("firefox", TOOLS / "firefox" / "bin" / "FirefoxApp" / "firefox")
    command = loopback_only(sys.executable, __file__, built_checkout(tmp_path), driver, firefox)
    env = clean_environment(tmp_path, PYTHONPATH=str(ROOT / "tests"))
    done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr


class Tab:
    def __init__(self, http, session):
        self._http, self._session = http, session

    def do(self, command, **body):
        return self._http.post(f"/session/{self._session}/{command}", json=body).json()["value"]

    def run(self, expression):
        return self.do("execute/sync", script=f"return {expression}", args=[])

    def find(self, selector, text=""):
        """The element, once it is there and has this text."""
        query = f"[document.querySelector({json.dumps(selector)})]"
        query += f".find((it) => (it?.value || it?.textContent)?.includes({json.dumps(text)}))"
        deadline = time.monotonic() + 60
        while not (found := self.run(query)) or "error" in found:
            assert time.monotonic() < deadline, (
                selector,
                text,
                self.run("document.body.innerText"),
            )
            time.sleep(0.1)
        return found

    def press(self, selector, keys=None):
        [element] = self.find(selector).values()
        body = {} if keys is None else {"text": keys}
        assert self.do(f"element/{element}/{'value' if body else 'click'}", **body) is None


@contextlib.contextmanager
def firefox_tab(driver, firefox):
    port = free_port()
    options = {"moz:firefoxOptions": {"binary": firefox, "args": ["-headless"]}}
    with (
        listening([driver, "--port", port], port),
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120) as http,
    ):
        answer = http.post("/session", json={"capabilities": {"alwaysMatch": options}})
        assert answer.is_success, answer.text
        session = answer.json()["value"]["sessionId"]
        try:
            yield Tab(http, session)
        finally:
            http.delete(f"/session/{session}")


def main_path(tab, url):
    for each, words in [(url.replace("127.0.0.1", "localhost"), "URL"), (url, "checkout")]:
        assert tab.do("url", url=each) is None
        tab.find("body", words)
        cookie = tab.run("(document.cookie = 'session=dummy', document.cookie)")
        assert cookie == "session=dummy", (each, cookie)
    tab.press("[data-name=id]", f"A7{CONTROL_ENTER}")
    tab.find("#status", "Connected")
    tab.do("frame", id=tab.find("iframe"))
    tab.find("#total", "€62.90")
    tab.press("#pay")
    tab.find("#status", "Paid")
    assert tab.run("[document.cookie, localStorage.a = 'kept']") == ["", "kept"]
    tab.run("void fetch('https://rates.example.com/eur').catch(() => {})")
    tab.do("frame/parent")
    tab.find("#snippet", "https://rates.example.com")
    assert tab.run("document.querySelector('#problems').children.length") == 1

    tab.press("#restart")
    tab.find("#problems:empty")
    tab.find("#messages", "tool-result")
    tab.press("option[value=twice]")
    tab.press("[data-name=number]", str(LONG))
    tab.do("refresh")
    tab.find("[data-name=number]", str(LONG))
    tab.press("#submit")
    tab.find("#result-body", f'"result": {2 * LONG}')


if __name__ == "__main__":
    project = Path(sys.argv[1])
    (project / "over_stdio.py").write_text(SERVER, encoding="utf-8")
    command = shlex.join([sys.executable, str(project / "over_stdio.py")])
    with (
        preview(f"stdio:{command}", os.environ["HOME"]) as (_, url),
        firefox_tab(*sys.argv[2:]) as tab,
    ):
        main_path(tab, url)
    print("done")
