"""Halo's hooks for one set of options."""

import dataclasses
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from anyio import to_thread
from claude_agent_sdk import HookContext, HookMatcher
from claude_agent_sdk.types import HookEvent

from halo_format import HaloError
from halo_format.hosts import FETCH_TOOL, Gate
from halo_format_claude._agent._order import EarlierHooks, Watched
from halo_format_claude._agent._outputs import BUILT_IN, with_map, within_cli_limit
from halo_format_claude._agent._saved import Event, read_as_the_cli_does, whole_response

logger = logging.getLogger("halo_format")

SERVER = "halo"
FETCH = f"mcp__{SERVER}__{FETCH_TOOL}"

HookTable = dict[HookEvent, list[HookMatcher]]

_MCP_TOOLS = f"^mcp__(?!{SERVER}__).*"
_TOOLS = f"{_MCP_TOOLS}|^({'|'.join(BUILT_IN)})$"
_SECONDS_TO_ENCODE = 600
_READ_REFUSAL = re.compile(r"File content \([^)]*\) exceeds maximum allowed (size|tokens)")


class Hooks:
    """`agents` names the subagents that have the fetch tool; the others get no maps."""

    def __init__(self, gate: Gate, exclude: Sequence[str], agents: Collection[str]) -> None:
        self.gate = gate
        self.exclude = exclude
        self._agents = agents
        self._before = EarlierHooks(_is_mcp)
        self._after = EarlierHooks(self._is_encoded, _with_whole_response)

    def added_to(self, hooks: Mapping[HookEvent, list[HookMatcher]], *, permit: bool) -> HookTable:
        """A new table with the user's hooks and ours. `permit` adds one that allows fetching."""
        table = {event: list(matchers) for event, matchers in hooks.items()}

        def add(event: HookEvent, tools: str, hook: Any) -> None:
            matcher = HookMatcher(tools, [hook], timeout=_SECONDS_TO_ENCODE)
            table.setdefault(event, []).append(matcher)

        theirs = table.get("PostToolUse", [])
        table["PostToolUse"] = self._after.watch(theirs)
        add("PostToolUse", _TOOLS, self.encode)
        # No hook sees a refused read, so Halo must not carry it past one that filters reads.
        if not any(_may_match(matcher, "Read") for matcher in theirs):
            add("PostToolUseFailure", "Read", self.store_refused_file)
        if self.gate.by_reference:
            table["PreToolUse"] = self._before.watch(table.get("PreToolUse", []))
            add("PreToolUse", _MCP_TOOLS, self.resolve)
        if permit:
            add("PreToolUse", FETCH, self.permit)
        return table

    async def encode(self, event: Event, tool_use_id: str | None, context: HookContext) -> Any:
        earlier = await self._after.outputs(tool_use_id)
        if earlier is None:
            return {}
        keys = ["updatedToolOutput", *(["updatedMCPToolOutput"] if _is_mcp(event) else [])]
        rewrites = [out[key] for out in earlier for key in keys if out.get(key) is not None]
        output = await to_thread.run_sync(self._replacement, event, rewrites)
        return {} if output is None else _specific("PostToolUse", updatedToolOutput=output)

    async def store_refused_file(
        self, event: Event, tool_use_id: str | None, context: HookContext
    ) -> Any:
        """Read fails on a large file, after permission was given; store the file all the same."""
        if not self._is_encoded(event) or not _READ_REFUSAL.match(event["error"]):
            return {}
        map_id = await to_thread.run_sync(self._stored_file, event)
        if map_id is None:
            return {}
        # The CLI sends this with the authority of a system message, so it holds no file content.
        note = (
            f"The whole file is stored as [halo] map {map_id}. Read it with {FETCH_TOOL}: "
            f"grep({map_id}, 'regex'), lines({map_id}, `1`, `50`), json({map_id})."
        )
        return _specific("PostToolUseFailure", additionalContext=note)

    async def resolve(self, event: Event, tool_use_id: str | None, context: HookContext) -> Any:
        earlier = await self._before.outputs(tool_use_id)
        if earlier is None or any(out.get("permissionDecision") == "deny" for out in earlier):
            return {}
        rewrites = [out["updatedInput"] for out in earlier if out.get("updatedInput") is not None]
        given = rewrites[-1] if rewrites else event["tool_input"]
        try:
            arguments = await to_thread.run_sync(self.gate.resolve, event["tool_name"], given)
        except HaloError as error:
            reason = str(error)
            return _specific(
                "PreToolUse", permissionDecision="deny", permissionDecisionReason=reason
            )
        return {} if arguments is given else _specific("PreToolUse", updatedInput=arguments)

    async def permit(self, event: Event, tool_use_id: str | None, context: HookContext) -> Any:
        is_fetch = event["tool_name"] == FETCH
        return _specific("PreToolUse", permissionDecision="allow") if is_fetch else {}

    def _replacement(self, event: Event, rewrites: list[Any]) -> Any | None:
        response = rewrites[-1] if rewrites else event["tool_response"]
        if self._is_encoded(event):
            whole = response if rewrites else whole_response(event)
            output = with_map(self.gate, event["tool_name"], event["tool_input"], whole)
            if output is not None:
                return output
        return within_cli_limit(response) if _is_mcp(event) else None

    def _stored_file(self, event: Event) -> str | None:
        args = event["tool_input"]
        try:
            text = read_as_the_cli_does(Path(event["cwd"], args["file_path"]))
        except (OSError, ValueError) as error:
            logger.warning("Halo could not store the file that Read refused: %s", error)
            return None
        return self.gate.store("Read", args, text, parse=False)

    def _is_encoded(self, event: Event) -> bool:
        tool = event["tool_name"]
        return (
            (tool in BUILT_IN or _is_mcp(event))
            and not tool.endswith(f"__{FETCH_TOOL}")
            and not any(fnmatchcase(tool, pattern) for pattern in self.exclude)
            and ("agent_id" not in event or event.get("agent_type") in self._agents)
        )


def taken_apart(hooks: Mapping[HookEvent, list[HookMatcher]]) -> tuple[HookTable, Hooks | None]:
    """The user's own hooks, and ours from an earlier installation if there was one."""
    table: HookTable = {}
    ours = None
    for event, matchers in hooks.items():
        table[event] = []
        for matcher in matchers:
            owners = [getattr(hook, "__self__", None) for hook in matcher.hooks]
            if len(owners) == 1 and isinstance(owners[0], Hooks):
                ours = owners[0]
            elif any(isinstance(hook, Watched) for hook in matcher.hooks):
                plain = [h.hook if isinstance(h, Watched) else h for h in matcher.hooks]
                table[event].append(dataclasses.replace(matcher, hooks=plain))
            else:
                table[event].append(matcher)
    return table, ours


def _is_mcp(event: Event) -> bool:
    return re.match(_MCP_TOOLS, event["tool_name"]) is not None


def _with_whole_response(event: Event) -> Event:
    return {**event, "tool_response": whole_response(event)}


def _may_match(matcher: HookMatcher, tool: str) -> bool:
    pattern = matcher.matcher or ""
    try:
        return tool in pattern or re.search(pattern, tool) is not None
    except re.error:
        return True


def _specific(event: HookEvent, **fields: Any) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}
