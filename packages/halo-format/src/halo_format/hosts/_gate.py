"""What stands between tools and a model."""

import logging
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from halo_format._errors import HaloError
from halo_format._query.names import clip
from halo_format._session.session import HaloSession
from halo_format.hosts._references import substituted
from halo_format.hosts._results import MAP_FIELD, Result, with_maps
from halo_format.hosts._text import as_json, size_of
from halo_format.hosts._tool import FETCH_DESCRIPTION, FETCH_TOOL, REFERENCE_GUIDANCE, fetch_schema

logger = logging.getLogger("halo_format")

DEFAULT_THRESHOLD = 2048
DEFAULT_TEXT_THRESHOLD = 16_000

_Arguments = TypeVar("_Arguments")
_MAP_STARTS = ("[halo] map ", f'{{"{MAP_FIELD}":"[halo] map ')
_LONGEST_QUOTED_MAP = 4096


class Gate:
    """Turns large results into maps, answers the fetch tool, and replaces references.

    Storing a result must never cost the model that result. So the methods that store raise
    nothing: they log the failure and return None, and the host sends the original.

    Raises:
        ValueError: `threshold` is not a number of bytes.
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

    def store(self, tool: str, args: object, value: object, *, parse: bool = True) -> str | None:
        """Store a value of any size; the id of its map."""
        try:
            return self.session.ingest(tool, args, value, parse=parse)["id"]
        except Exception as error:
            _log_failure(tool, error)
            return None

    def encode(self, tool: str, args: object, value: object, *, parse: bool = True) -> str | None:
        """The map to show in place of a value, or None to show the value."""
        try:
            if size_of(value) < max(self.threshold, 1) or _is_map(value):
                return None
            id = self.store(tool, args, value, parse=parse)
            return None if id is None else self.session.shape_map(id)
        except Exception as error:
            _log_failure(tool, error)
            return None

    def encode_result(self, tool: str, args: object, result: Mapping[str, Any]) -> Result | None:
        """An MCP result with maps for its large text and data, or None to show it as it is."""
        try:
            return with_maps(result, self.threshold, lambda value: self.encode(tool, args, value))
        except Exception as error:
            _log_failure(tool, error)
            return None

    def fetch(self, refs: object) -> str:
        """The fetch tool's reply, as JSON text."""
        try:
            return as_json(self.session.fetch(cast(Any, refs)))
        except Exception as error:
            # A user's own store may raise anything, and its words may hold credentials.
            logger.exception("Halo could not answer a fetch")
            hint = f"The store failed ({type(error).__name__}). Try again, or call the tool again."
            return as_json({"(all refs)": {"ok": False, "error": "StoreError", "hint": hint}})

    def resolve(self, tool: str, args: _Arguments) -> _Arguments:
        """The arguments with each reference replaced and logged; the same object if none is.

        Raises:
            HaloError: A reference has no value. The message is written for the model.
        """

        def value_of(ref: str) -> Any:
            try:
                return self.session.value(ref, passed_to=tool)
            except HaloError as error:
                message = f"{tool} was not called: {clip(ref, 200)} has no value. {error}"
                raise type(error)(message) from error

        return cast(_Arguments, substituted(args, value_of)) if self.by_reference else args


def _size(name: str, value: int) -> int:
    if not isinstance(value, int | float) or value < 0:
        raise ValueError(f"{name} must be a number of bytes, 0 or more, got {value!r}")
    return value


def _is_map(value: object) -> bool:
    """Whether a proxy further upstream has made this a map already."""
    is_short_text = isinstance(value, str) and len(value) <= _LONGEST_QUOTED_MAP
    return is_short_text and str(value).startswith(_MAP_STARTS)


def _log_failure(tool: str, error: Exception) -> None:
    logger.warning(
        "Halo could not store the result of %s, so the model gets the original: %s: %s",
        tool,
        type(error).__name__,
        error,
        exc_info=not isinstance(error, HaloError | OSError),
    )
