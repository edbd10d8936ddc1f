"""Halo for a loop of your own on the Messages API, or for the `anthropic` package's tool runner."""

from __future__ import annotations

import importlib.util
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar, cast

from halo_format import HaloSession, KeyOf, Store
from halo_format.hosts import FETCH_TOOL, GUIDANCE, Gate, as_result, fetch_schema
from halo_format.tooling import as_json, as_text, parts_of
from halo_format_claude._blocks import Block, flagged_as_error, for_messages_api, text_block
from halo_format_claude._settings import session_from

if TYPE_CHECKING:
    from anthropic.types import ToolParam, ToolResultBlockParam

__all__ = ["RawHalo", "create_raw_halo"]

logger = logging.getLogger("halo_format")

_Arguments = TypeVar("_Arguments")


class RawHalo:
    """Made by `create_raw_halo`. One serves one conversation, from any number of threads."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._open_gate = Gate(gate.session, threshold=sys.maxsize)

    @property
    def session(self) -> HaloSession:
        """Holds the results that the model is shown as maps."""
        return self._gate.session

    @property
    def tool_def(self) -> ToolParam:
        """The fetch tool, for `tools`. It never changes, so it does not break prompt caching."""
        description = self._gate.description
        return {"name": FETCH_TOOL, "description": description, "input_schema": fetch_schema()}

    @property
    def guidance(self) -> str:
        """A few sentences for the system prompt. They never change."""
        return GUIDANCE

    def is_fetch(self, name: str) -> bool:
        """Whether a tool call is for `fetch` to answer."""
        return name == FETCH_TOOL

    def fetch(self, refs: object) -> str:
        """JSON text for the `tool_result`, given the call's `refs` or its whole input.

        It raises nothing: whatever goes wrong is in the reply, for the model to read.
        """
        return self._gate.fetch(refs)

    def encode_result(self, name: str, args: object, value: object) -> str:
        """A map of a tool's result, or the result as JSON text if it is small or can't be stored.

        What stands beside the text of an MCP result (its error flag, images, other fields)
        follows the map as JSON. The model cannot see an image that way: use `tool_result`.
        """
        if self.is_fetch(name):
            return as_text(value)
        result = as_result(value := _gathered(value))
        if result is None:
            return self._gate.encode(name, args, value) or as_json(value)
        mapped = self._gate.encode_result(name, args, result)
        blocks, fields = parts_of(mapped or result)
        texts = [as_text(block["text"]) for block in blocks if block["type"] == "text"]
        if others := [block for block in blocks if block["type"] != "text"]:
            logger.warning("%s returned blocks that are not text; use tool_result for it", name)
            fields["content"] = others
        if mapped:
            return "\n".join([*texts, *([_text(self._gate, name, args, fields)] if fields else [])])
        if isinstance(value, dict | list) and not others:
            return as_json(value)
        if len(texts) == 1 and not fields:
            return as_json(texts[0])
        # What the gate has seen and chosen to show whole must not get a map now.
        unseen = {**fields, "content": [b for b in others if not _is_short_resource(self._gate, b)]}
        if len(as_json(unseen)) < self._gate.threshold:
            return as_json({**fields, "content": blocks})
        return _text(self._gate, name, args, {**fields, "content": blocks})

    def tool_result(
        self, tool_use: object, value: object, *, is_error: bool = False
    ) -> ToolResultBlockParam:
        """The whole `tool_result` block for a `tool_use` block, with its images and error flag.

        Large text and data become maps. Small text stays as it is, and small data becomes JSON.
        A call made by code that the model is running gets its data, since code cannot read a map.
        """
        id, name, args = (_field(tool_use, key) for key in ("id", "name", "input"))
        if id is None or name is None:
            raise TypeError(
                f"expected a tool_use block with an id and a name, got {tool_use!r:.80}"
            )
        gate = self._open_gate if _is_from_code(tool_use) else self._gate
        result = as_result(value := _gathered(value))
        content: str | list[Block]
        if self.is_fetch(name):
            content = as_text(value)
        elif result is None:
            content = _text(gate, name, args, value)
        else:
            content = _content(gate, name, args, result)
            is_error = is_error or bool(result.get("isError"))
        fields = flagged_as_error(content) if is_error else {"content": content}
        return cast("ToolResultBlockParam", {"type": "tool_result", "tool_use_id": id, **fields})

    def resolve(
        self, name: str, args: _Arguments, *, schema: Mapping[str, Any] | None = None
    ) -> _Arguments:
        """A tool's arguments with each `{"$halo": REF}` replaced by its verified value.

        `args` is not changed. Without `by_reference` it is returned as it is. `schema` is the
        tool's input schema: where it asks for a string, JSON is passed as its exact text.

        Raises:
            HaloError: A reference has no value. Send the message to the model as an error
                result, and don't call the tool.
        """
        return self._gate.resolve(name, args, schema=schema)

    def wrap_tools(self, tools: Iterable[object]) -> list[Any]:
        """Tools for `client.beta.messages.tool_runner`: these behind Halo, and the fetch tool.

        The fetch tool is async if any of the tools is. Server tools and toolsets pass unchanged.

        Raises:
            ImportError: The `anthropic` package is not installed.
        """
        if importlib.util.find_spec("anthropic") is None:
            raise ImportError(
                "wrap_tools needs the anthropic package: install halo-format-claude[anthropic], "
                "from where you installed Halo",
                name="anthropic",
            )
        from halo_format_claude._runner import wrapped

        return wrapped(self, tools)


def create_raw_halo(
    *,
    threshold: int | None = None,
    text_threshold: int | None = None,
    by_reference: bool = False,
    store: Store | None = None,
    name: str | None = None,
    key_of: KeyOf | None = None,
    alg: str | None = None,
    now: Callable[[], str | datetime] | None = None,
    session: HaloSession | None = None,
) -> RawHalo:
    """Halo for one conversation.

    Args:
        threshold: Results of fewer bytes pass unchanged. 2,048 by default.
        text_threshold: A text of fewer bytes that holds no data is stored but shown whole. By
            default `threshold` if that is given, and otherwise 16,000.
        by_reference: Tell the model about `{"$halo": REF}`, and let `resolve` replace it.
        store, name, key_of, alg, now: For a new `HaloSession`.
        session: A session to use in place of a new one.

    Raises:
        ValueError: A threshold is negative, or `session` is given beside settings for a new one.
    """
    session = session_from(session, store=store, name=name, key_of=key_of, alg=alg, now=now)
    gate = Gate(
        session, threshold=threshold, text_threshold=text_threshold, by_reference=by_reference
    )
    return RawHalo(gate)


def _text(gate: Gate, name: str, args: object, value: object) -> str:
    return gate.encode(name, args, value) or as_text(value)


def _content(gate: Gate, name: str, args: object, result: dict[str, Any]) -> list[Block]:
    def show(block: Block) -> str:
        return as_text(block) if _is_short_resource(gate, block) else _text(gate, name, args, block)

    blocks, fields = parts_of(gate.encode_result(name, args, result) or result)
    fields.pop("isError", None)
    if fields:
        blocks.append(text_block(_text(gate, name, args, fields)))
    return [converted for block in blocks for converted in for_messages_api(block, show)]


def _is_short_resource(gate: Gate, block: Block) -> bool:
    """If the gate has left such a block in a result, it is to be shown whole."""
    text = block.get("resource", {}).get("text")
    return isinstance(text, str) and len(text) < gate.text_threshold


def _is_from_code(tool_use: object) -> bool:
    caller = _field(tool_use, "caller")
    return caller is not None and _field(caller, "type") != "direct"


def _gathered(value: object) -> object:
    """A tool may yield its rows or blocks, or return a cursor."""
    return list(value) if isinstance(value, Iterator) else value


def _field(block: object, key: str) -> Any:
    return block.get(key) if isinstance(block, Mapping) else getattr(block, key, None)
