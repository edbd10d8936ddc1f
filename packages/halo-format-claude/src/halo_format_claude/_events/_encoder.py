"""Which tools get maps, and the answer to each event. It may block, so it is run in a thread."""

import copy
import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from halo_format.hosts import FETCH_TOOL, Gate
from halo_format_claude._events._outputs import BUILT_IN, with_map
from halo_format_claude._events._saved import Event, read_as_the_cli_does, whole_response

logger = logging.getLogger("halo_format")

SERVER = "halo"
FETCH = f"mcp__{SERVER}__{FETCH_TOOL}"
PLUGIN_FOLDER = Path(__file__).parent.parent / "_agent" / "plugin"
MCP_TOOLS = f"^mcp__(?!{SERVER}__).*"
AGENTS_WITH_MCP_TOOLS = frozenset({"general-purpose", "claude", "Explore", "Plan"})
"""The CLI's own subagents that are sure to have the fetch tool."""
SECONDS_TO_ENCODE = 600

_READ_REFUSAL = re.compile(r"File content \([^)]*\) exceeds maximum allowed (size|tokens)")


@dataclass(frozen=True)
class Encoder:
    gate: Gate
    exclude: Sequence[str]
    agents: Collection[str] = AGENTS_WITH_MCP_TOOLS
    """The subagents that have the fetch tool. The others get no maps."""

    def applies(self, event: Event) -> bool:
        tool = event["tool_name"]
        return (
            (tool in BUILT_IN or is_mcp(event))
            and not tool.endswith(f"__{FETCH_TOOL}")
            and not is_excluded(tool, self.exclude)
            and ("agent_id" not in event or event.get("agent_type") in self.agents)
        )

    def output_with_map(self, event: Event, rewritten: Any = None) -> Any | None:
        """The output, or another hook's rewrite of it, with a map for its bulk; else None."""
        gate, output = self.gate, rewritten
        if output is None:
            output = whole_response(event)
            if output is not event["tool_response"]:
                # The CLI has found it too long to show whole.
                gate = copy.copy(gate)
                gate.text_threshold = 0
        return with_map(gate, event["tool_name"], event["tool_input"], output)

    def after_failure(self, event: Event) -> dict[str, Any]:
        """Read fails on a large file, after permission was given; store the file all the same."""
        if not self.applies(event) or not _READ_REFUSAL.match(event["error"]):
            return {}
        args = event["tool_input"]
        try:
            text = read_as_the_cli_does(Path(event["cwd"], args["file_path"]))
        except (OSError, ValueError) as error:
            logger.warning("Halo could not store the file that Read refused: %s", error)
            return {}
        if (map_id := self.gate.store("Read", args, text, parse=False)) is None:
            return {}
        # The CLI sends this with the authority of a system message, so it holds no file content.
        note = (
            f"The whole file is stored as [halo] map {map_id}. Read it with {FETCH_TOOL}: "
            f"outline({map_id}), grep({map_id}, 'regex'), lines({map_id}, 1, 50), data({map_id})."
        )
        return answer("PostToolUseFailure", additionalContext=note)


def matcher(exclude: Sequence[str] = ()) -> str:
    """The CLI's pattern for the tools whose output Halo can replace."""
    built_in = [tool for tool in BUILT_IN if not is_excluded(tool, exclude)]
    return f"{MCP_TOOLS}|^({'|'.join(built_in)})$"


def is_excluded(tool: str, exclude: Sequence[str]) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in exclude)


def is_mcp(event: Event) -> bool:
    return re.match(MCP_TOOLS, event["tool_name"]) is not None


def may_match(pattern: str | None, tool: str) -> bool:
    """Whether a hook of the user's with this matcher may run for a tool."""
    try:
        return tool in (pattern or "") or re.search(pattern or "", tool) is not None
    except re.error:
        return True


def forbids_fetch(rules: Sequence[str] | None) -> bool:
    return any(rule == f"mcp__{SERVER}" or fnmatchcase(FETCH, rule) for rule in rules or ())


def answer(event: str, **fields: Any) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def replacing(output: Any | None) -> dict[str, Any]:
    return {} if output is None else answer("PostToolUse", updatedToolOutput=output)
