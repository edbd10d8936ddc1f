"""Finding an installed Chromium, and starting it headless."""

import contextlib
import os
import re
import shutil
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from holon.view._errors import HostError

if TYPE_CHECKING:
    from playwright.async_api import Browser

_INSTALLED = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    r"%ProgramFiles%\Google\Chrome\Application\chrome.exe",
    r"%ProgramFiles(x86)%\Microsoft\Edge\Application\msedge.exe",
)
_QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
# What Chromium says as root, and in a container or a distribution that forbids user namespaces.
_NO_SANDBOX = re.compile(r"sandboxing failed|SUID sandbox|move to new namespace")


def _flags(reachable: Sequence[str] | None) -> list[str]:
    """Chromium's flags, to reach these origins alone; with `None`, any."""
    if reachable is None:
        return list(_QUIET)
    # Every connection asks the resolver, even to an IP address. Only WebRTC's UDP does not.
    addresses = [origin.partition("://")[2] for origin in reachable]
    rules = [*(f"MAP {address} {address}" for address in addresses), "MAP * ~NOTFOUND"]
    return [
        *_QUIET,
        f"--host-resolver-rules={', '.join(rules)}",
        "--no-proxy-server",
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    ]


@contextlib.asynccontextmanager
async def chromium(
    path: str | None, reachable: Sequence[str] | None
) -> AsyncIterator[tuple["Browser", bool]]:
    """The headless browser at `path`, or the first that is installed, and whether it is sandboxed.

    Raises:
        HostError: If Playwright or the browser is missing, or the browser does not start.
    """
    try:
        from playwright.async_api import Error, async_playwright
    except ImportError as error:
        cure = "install holon-view[check], from where you installed Holon"
        raise HostError(f"check needs Playwright: {cure}") from error

    async with async_playwright() as playwright:
        names = [path] if path else [*_INSTALLED, playwright.chromium.executable_path]
        found = next(filter(None, (shutil.which(os.path.expandvars(name)) for name in names)), None)
        if found is None:
            raise HostError(
                f"there is no browser at {path}"
                if path
                else "no Chromium, Chrome or Edge was found: install one, or pass --browser PATH"
            )
        launch = partial(playwright.chromium.launch, executable_path=found, args=_flags(reachable))
        try:
            try:
                browser, is_sandboxed = await launch(chromium_sandbox=True), True
            except Error as error:
                if not _NO_SANDBOX.search(error.message):
                    raise
                browser, is_sandboxed = await launch(chromium_sandbox=False), False
        except Error as error:
            reason = error.message.partition("\n")[0].removeprefix("BrowserType.launch: ")
            raise HostError(f"{found} did not start as Chromium: {reason}") from error
        async with browser:
            yield browser, is_sandboxed
