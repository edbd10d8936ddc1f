"""Which tools get maps, and the answer to each event. It may block, so it is run in a thread."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from halo_format.hosts import FETCH_TOOL, Gate
from halo_format_claude._events.outputs import BUILT_IN, with_map
from halo_format_claude._events.saved import Event, read_as_the_cli_does, shown_size, whole_response

logger = logging.getLogger("halo_format")

SWITCH = "HALO_HOOK"
"""The environment variable that, set to `off`, makes the plugin do nothing."""
SKILL_FILE = Path(__file__).parent.parent / "_agent" / "plugin" / "skills" / "halo" / "SKILL.md"
AGENTS_WITH_MCP_TOOLS = frozenset({"general-purpose", "claude", "Explore", "Plan"})
"""The CLI's own subagents, which get the tools that the conversation has."""
SECONDS_TO_ENCODE = 600

_READ_REFUSAL = re.compile(r"File content \([^)]*\) exceeds maximum allowed (size|tokens)")


@dataclass(frozen=True)
class Encoder:
    gate: Gate
    exclude: Sequence[str]
    can_fetch: Callable[[Event], bool]
    """Whether the agent that made a call has the fetch tool. If not, it gets no map."""

    def applies(self, event: Event) -> bool:
        tool = event["tool_name"]
        is_known = tool in BUILT_IN or is_mcp(event)
        return is_known and not is_excluded(tool, self.exclude) and self.can_fetch(event)

    def output_with_map(self, event: Event, rewritten: Any = None) -> Any | None:
        """The output, or another hook's rewrite of it, with a map for its bulk; else None."""
        output = whole_response(event) if rewritten is None else rewritten
        cut_to = shown_size(event, output)
        return with_map(self.gate, event["tool_name"], event["tool_input"], output, cut_to)

    def after_failure(self, event: Event) -> dict[str, Any]:
        """Read fails on a large file, after permission was given; store the file all the same."""
        if not is_refused_read(event) or not self.applies(event):
            return {}
        args = event["tool_input"]
        try:
            text = read_as_the_cli_does(Path(event["cwd"], args["file_path"]))
        except (OSError, ValueError) as error:
            logger.warning("Halo could not store the file that Read refused: %s", error)
            return {}
        if (map_id := self.gate.store("Read", args, text, parse=False, cut_to=0)) is None:
            return {}
        # The CLI sends this with the authority of a system message, so it holds no file content.
        note = (
            f"The whole file is stored as [halo] map {map_id}. Read it with {FETCH_TOOL}: "
            f"outline({map_id}), grep({map_id}, 'regex'), lines({map_id}, 1, 50), data({map_id})."
        )
        return answer("PostToolUseFailure", additionalContext=note)


def is_refused_read(event: Event) -> bool:
    return event["tool_name"] == "Read" and _READ_REFUSAL.match(event.get("error", "")) is not None


def is_sure_to_have_tools(event: Event) -> bool:
    """Whether the call is of the main conversation with no `--agent`, or of such a subagent."""
    if "agent_id" in event:
        return event.get("agent_type") in AGENTS_WITH_MCP_TOOLS
    return "agent_type" not in event


def is_excluded(tool: str, exclude: Sequence[str]) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in exclude)


def is_mcp(event: Event) -> bool:
    """The fetch tool does not count, whichever server has it."""
    tool: str = event["tool_name"]
    return tool.startswith("mcp__") and not tool.endswith(f"__{FETCH_TOOL}")


def may_match(pattern: str | None, tool: str) -> bool:
    """Whether a hook of the user's with this matcher may run for a tool."""
    try:
        return tool in (pattern or "") or re.search(pattern or "", tool) is not None
    except re.error:
        return True


def forbids(rules: Sequence[str] | None, tool: str) -> bool:
    """A rule names an MCP tool, its server, or a pattern."""
    server = tool.rpartition("__")[0]
    return any(rule == server or fnmatchcase(tool, str(rule)) for rule in rules or ())


def answer(event: str, **fields: Any) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def replacing(output: Any | None) -> dict[str, Any]:
    return {} if output is None else answer("PostToolUse", updatedToolOutput=output)
