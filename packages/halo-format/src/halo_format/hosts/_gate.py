"""What stands between tools and a model."""

import logging
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from halo_format._errors import HaloError
from halo_format._session.records import MapInfo
from halo_format._session.session import HaloSession
from halo_format._values.names import clip
from halo_format.hosts._blocks import reply_texts
from halo_format.hosts._call import Call, log_failure
from halo_format.hosts._references import substituted
from halo_format.hosts._replacing import Part, with_maps
from halo_format.hosts._results import Result, is_map
from halo_format.hosts._text import as_json, size_of
from halo_format.hosts._tool import FETCH_DESCRIPTION, FETCH_TOOL, REFERENCE_GUIDANCE, fetch_schema
from halo_format.hosts._usage import count_fetch, count_left_alone

logger = logging.getLogger("halo_format")

DEFAULT_THRESHOLD = 2048
DEFAULT_TEXT_THRESHOLD = 16_000

_Arguments = TypeVar("_Arguments")


class Gate:
    """Turns large results into maps, answers the fetch tool, and replaces references.

    Storing a result must never cost the model that result. So the methods that store raise
    nothing: they log the failure and return None, and the host sends the original.

    Args:
        session: Holds the results.
        threshold: A result of fewer bytes passes unchanged. 2,048 by default.
        text_threshold: A text of fewer bytes that holds no data, such as JSON or a table, is shown
            whole. By default `threshold` if that is given, and otherwise 16,000.
        by_reference: Tell the model about `{"$halo": REF}`, and let `resolve` replace it.
        server: The name of the tools' server, for maps and totals.

    Raises:
        ValueError: A threshold is not a number of bytes.
    """

    def __init__(
        self,
        session: HaloSession,
        *,
        threshold: int | None = None,
        text_threshold: int | None = None,
        by_reference: bool = False,
        server: str | None = None,
    ) -> None:
        if text_threshold is None:
            text_threshold = DEFAULT_TEXT_THRESHOLD if threshold is None else threshold
        self.session = session
        self.threshold = _size("threshold", DEFAULT_THRESHOLD if threshold is None else threshold)
        self.text_threshold = _size("text_threshold", text_threshold)
        self.server = server
        self.by_reference = by_reference

    @property
    def description(self) -> str:
        """The fetch tool's description."""
        extra = [REFERENCE_GUIDANCE] if self.by_reference else []
        return "\n".join([FETCH_DESCRIPTION, *extra])

    @property
    def fetch_tool(self) -> dict[str, Any]:
        """A new copy of the fetch tool's definition, as MCP's `tools/list` gives it."""
        return {
            "name": FETCH_TOOL,
            "description": self.description,
            "inputSchema": fetch_schema(),
            "annotations": {"readOnlyHint": True, "openWorldHint": False},
            # Otherwise a host may hide the tool until the model spends a turn searching for it.
            "_meta": {"anthropic/alwaysLoad": True},
        }

    def store(
        self,
        tool: str,
        args: object,
        value: object,
        *,
        parse: bool = True,
        cut_to: int | None = None,
    ) -> str | None:
        """Store a value of any size; the id of its map. For `cut_to`, see `encode`."""
        call = Call(self, tool, args, parse, cut_to)
        id = call.store(Part(value))
        if id is not None:
            call.count(size_of(value), cut_to or 0)
        return id

    def encode(
        self,
        tool: str,
        args: object,
        value: object,
        *,
        parse: bool = True,
        cut_to: int | None = None,
        is_for_reading: bool = False,
    ) -> str | None:
        """The text to show in place of a value, or None to show the value.

        `cut_to` is the bytes that the host would show of a value that it finds too long. With
        `is_for_reading`, a short text is shown whole even if it holds data.
        """
        try:
            if is_map(value):
                return None
            size, call = size_of(value), Call(self, tool, args, parse, cut_to, is_for_reading)
            if size < max(self.threshold, 1):
                if call.continues_listing:
                    call.keep_page(Part(value))
                return None
            shown = call.encode(Part(value))
            if call.notes:
                shown = "\n".join([str(value), *call.notes])
            call.count(size, size if shown is None else size_of(shown))
            return shown
        except Exception as error:
            log_failure(tool, error)
            return None

    def encode_result(
        self, tool: str, args: object, result: Mapping[str, Any], *, cut_to: int | None = None
    ) -> Result | None:
        """An MCP result with maps for its large text and data, or None to show it as it is.

        Its other blocks and fields stay, `isError` among them. For `cut_to`, see `encode`.
        """
        try:
            call = Call(self, tool, args, cut_to=cut_to)
            replaced = with_maps(result, self.threshold, call.encode)
            call.count(replaced.received, replaced.shown + sum(map(size_of, call.notes)))
            if not (call.is_stored or result.get("isError")) and call.continues_listing:
                with_maps(result, 0, call.keep_page)
            if not call.notes:
                return replaced.result
            shown = replaced.result or result
            notes = [{"type": "text", "text": note} for note in call.notes]
            return {**shown, "content": [*shown["content"], *notes]}
        except Exception as error:
            log_failure(tool, error)
            return None

    def count_left_alone(self, tool: str) -> None:
        """Note for `halo stats` that a large result got no map, as another hook may change it."""
        count_left_alone(self.session, self.server, tool)

    def fetch(self, refs: object) -> str:
        """The fetch tool's reply, as JSON text."""
        [reply] = self._fetch(refs, lambda answers: [as_json(answers)])
        return reply

    def fetch_content(self, refs: object) -> list[dict[str, Any]]:
        """The fetch tool's reply, as MCP's blocks. An answer that is text has its own."""
        return [{"type": "text", "text": text} for text in self._fetch(refs, reply_texts)]

    def _fetch(self, refs: object, written: Callable[[Any], list[str]]) -> list[str]:
        logged: list[tuple[str, Mapping[str, list[MapInfo]]]] = []
        try:
            answers = self.session.fetch(cast(Any, refs), on_logged=lambda *e: logged.append(e))
            reply = written(answers)
        except Exception as error:
            # A user's own store may raise anything, and its words may hold credentials.
            logger.exception("Halo could not answer a fetch")
            hint = f"The store failed ({type(error).__name__}). Try again, or call the tool again."
            return [as_json({"(all refs)": {"ok": False, "error": "StoreError", "hint": hint}})]
        for ts, maps in logged:
            sizes = {ref: sum(map(size_of, written({ref: answers[ref]}))) - 1 for ref in answers}
            count_fetch(self.session, ts, sum(map(size_of, reply)), sizes, maps)
        return reply

    def resolve(
        self, tool: str, args: _Arguments, *, schema: Mapping[str, Any] | None = None
    ) -> _Arguments:
        """The arguments with each reference replaced and logged; the same object if none is.

        `schema` is the tool's input schema. Where it asks for a string, a result that came as JSON
        text is passed as that exact text.

        Raises:
            HaloError: A reference has no value. The message is written for the model.
        """

        def value_of(ref: str, wants_text: bool) -> Any:
            try:
                return self.session.value(ref, passed_to=tool, exact=wants_text)
            except HaloError as error:
                message = f"{tool} was not called: {clip(ref, 200)} has no value. {error}"
                raise type(error)(message) from error

        return cast(_Arguments, substituted(args, schema, value_of)) if self.by_reference else args


def _size(name: str, value: int) -> int:
    if not isinstance(value, int | float) or value < 0:
        raise ValueError(f"{name} must be a number of bytes, 0 or more, got {value!r}")
    return value
