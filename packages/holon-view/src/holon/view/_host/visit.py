"""One view's run in the headless browser, and the verdict on it."""

import asyncio
import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from holon.view import _problems as problems
from holon.view._errors import HostError
from holon.view._host.catalog import Tool
from holon.view._host.site import Site
from holon.view._origins import origin_of
from holon.view._problems import Problem

if TYPE_CHECKING:
    from playwright.async_api import Browser, Error, Page, Request

_NETWORK_ERROR = re.compile(r"Failed to fetch|Network ?Error|EncodingError|NotSupportedError")
_CONSOLE_NOTES = 5


@dataclass(frozen=True)
class Viewing:
    theme: Literal["light", "dark"] = "light"
    width: int = 720
    wait: float = 1
    timeout: float = 30

    def __post_init__(self) -> None:
        if self.theme not in ("light", "dark"):
            raise ValueError(f"theme must be 'light' or 'dark', got {self.theme!r}")
        if not (0 < self.width <= 10_000 and 0 <= self.wait < 1e6 and 0 < self.timeout < 1e6):
            raise ValueError("width must be 1 to 10000, wait 0 or more, and timeout more than 0")


@dataclass(frozen=True)
class Case:
    uri: str
    tool: Tool | None
    arguments: dict[str, Any] | None
    """`None` if the tool is not to be called."""
    is_named: bool = False
    """Whether the user asked for this tool."""


@dataclass(frozen=True)
class Report:
    case: Case
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    declared: dict[str, list[str]] = field(default_factory=dict)
    """The view's domain lists."""
    has_hidden_exception: bool = False


async def visit(
    browser: "Browser",
    site: Site,
    case: Case,
    viewing: Viewing,
    picture: Path | None,
    reachable: Sequence[str] | None,
) -> Report:
    from playwright.async_api import Error

    async with await browser.new_context(
        viewport={"width": viewing.width, "height": 800}, color_scheme=viewing.theme
    ) as context:
        context.set_default_timeout(0)
        page = await context.new_page()
        watcher = _Watcher(page, reachable)
        await page.goto(site.url("check.html"))
        text = None if case.arguments is None else json.dumps(case.arguments)
        plan = asdict(case) | asdict(viewing) | {"text": text}
        try:
            outcome = await _run(page, plan, viewing.timeout)
            async with asyncio.timeout(viewing.timeout):
                image = await page.screenshot(full_page=True) if picture else b""
        except (TimeoutError, Error):
            return Report(case, [problems.frozen()])
    report = watcher.report(case, outcome)
    if picture and "unreadable" not in outcome:
        try:
            picture.parent.mkdir(parents=True, exist_ok=True)
            picture.write_bytes(image)
        except OSError as error:
            raise HostError(f"cannot save {picture}: {error.strerror}") from error
        report.notes.append(f"saved {picture}")
    return report


async def _run(page: "Page", plan: dict[str, Any], timeout: float) -> dict[str, Any]:
    """Run `static/check.js`. It limits its own waits, but not a view that hogs the thread."""
    running = asyncio.create_task(page.evaluate("plan => run(JSON.parse(plan))", json.dumps(plan)))
    try:
        while not (await asyncio.wait([running], timeout=1))[0]:
            await asyncio.wait_for(page.evaluate("0"), timeout)
        outcome: dict[str, Any] = running.result()
        return outcome
    finally:
        running.cancel()


def _flag_to_call(tool: Tool) -> str:
    required = tool.definition["inputSchema"].get("required")
    members = [f"{json.dumps(name)}: ..." for name in required or ()]
    return shlex.join(["--arguments", tool.name, f"{{{', '.join(members)}}}"])


class _Watcher:
    """What the browser sees and the page cannot: other origins' errors, and requests held back."""

    def __init__(self, page: "Page", reachable: Sequence[str] | None) -> None:
        self._reachable = reachable
        self._errors: list[str] = []
        self._held_back: dict[str, set[str]] = {}
        page.on("pageerror", self._note_error)
        page.on("requestfailed", self._note_failure)
        page.on("websocket", lambda socket: self._hold_back(socket.url, "websocket"))

    def _note_error(self, error: "Error") -> None:
        self._errors.append(": ".join(filter(None, [error.name, error.message])).strip()[:500])

    def _note_failure(self, request: "Request") -> None:
        if "NAME_NOT_RESOLVED" in (request.failure or ""):
            self._hold_back(request.url, request.resource_type)

    def _hold_back(self, url: str, kind: str) -> None:
        if self._reachable is not None:
            self._held_back.setdefault(str(origin_of(url) or url), set()).add(kind)

    def report(self, case: Case, outcome: dict[str, Any]) -> Report:
        """The verdict, from what `static/check.js` returned."""
        if "unreadable" in outcome:
            return Report(case, [problems.unreadable_view(case.uri, outcome["unreadable"])])
        # Sorted, since they arrive in another order on each run.
        found = sorted((Problem(**each) for each in outcome["problems"]), key=str)
        found += [problems.uncaught(error) for error in self._errors]
        notes = [f"console.error: {text[:300]}" for text in outcome["console"][:_CONSOLE_NOTES]]
        if case.tool and case.arguments is None:
            notes.append(
                f"shown without a result; to call the tool, add {_flag_to_call(case.tool)}"
            )
        if case.tool and outcome["failure"] is not None:
            failure = problems.failed_tool(case.tool.name, outcome["failure"])
            if case.is_named:
                found.append(failure)
            else:
                notes.append(failure.message)
        found, notes = [*dict.fromkeys(found)], [*dict.fromkeys(notes)]
        report = Report(case, found, notes, outcome["declared"], outcome["isHidden"])
        return self._allowing_for_network(report)

    def _allowing_for_network(self, report: Report) -> Report:
        """The report, with a note in place of each problem that we caused by staying offline."""
        blocked = {problem.target for problem in report.problems if problem.argument}
        held_back = [origin for origin in self._held_back if origin not in blocked]
        if not held_back:
            return report
        scripts = [origin for origin in held_back if "script" in self._held_back[origin]]
        # Without one of its scripts, a page may fail in any way.
        excused = [error for error in self._errors if scripts or _NETWORK_ERROR.search(error)]
        excused += ["handshake"] if scripts else []
        ours = [problem for problem in report.problems if problem.target in excused]
        found = [problem for problem in report.problems if problem not in ours]
        if ours:
            found += map(problems.not_contacted, scripts)
        notes = [*report.notes, f"not contacted without --online: {', '.join(held_back)}"]
        notes += [problem.message for problem in ours if problem.target != "handshake"]
        return replace(report, problems=found, notes=notes)
