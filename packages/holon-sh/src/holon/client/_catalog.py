"""The data that a generated module holds. Old modules must keep loading, so fields only grow."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Literal

FORMAT = 1


@dataclass(frozen=True)
class ToolSpec:
    """One tool. Schemas are JSON text, parsed on first use; `None` is not validated."""

    name: str
    method: str
    input_schema: str | None
    output_schema: str | None = None
    _: KW_ONLY
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The wire name of each Python keyword that differs from it."""
    learned: str | None = None
    """The project's file that `output_schema` came from, if the server publishes none."""
    wrapper: str | None = None
    """The key of the structured content whose string holds the data that was learned."""
    doc: str = ""
    """The docstring of its method."""
    read_only: bool = False
    idempotent: bool = False
    description: str | None = None
    """The server's own, where `doc` says more."""
    annotations: Mapping[str, Any] = field(default_factory=dict)

    def definition(self) -> dict[str, Any]:
        """The tool as its server lists it. A learned schema is not the server's, so is left out."""
        members = {
            "name": self.name,
            "description": self.doc if self.description is None else self.description,
            "inputSchema": json.loads(self.input_schema or "{}") or {"type": "object"},
            "outputSchema": None if self.learned else json.loads(self.output_schema or "null"),
            "annotations": dict(self.annotations),
        }
        return {key: value for key, value in members.items() if value}


@dataclass(frozen=True)
class PromptSpec:
    """One prompt, and the wire names of its arguments."""

    name: str
    _: KW_ONLY
    required: Sequence[str] = ()
    optional: Sequence[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class AppSpec:
    """One dependency. With `tools=None` it has no contract, and its calls go unchecked."""

    alias: str
    attribute: str
    _: KW_ONLY
    tools: Sequence[ToolSpec] | None = None
    prompts: Sequence[PromptSpec] = ()
    declared: Mapping[str, Any] | None = None
    """The binding that it was declared with; its strings may hold `${VAR}`."""
    instructions: str = ""
    """What the server tells a model about using it."""


class Catalog:
    """Every dependency of one project.

    Raises:
        ImportError: The module was generated in a format that this release doesn't know.
        ValueError: `call_style` is neither "keywords" nor "mapping".
    """

    def __new__(cls, format: int = FORMAT, *args: object, **fields: object) -> "Catalog":
        # Checked before `__init__`, whose signature a later format may not fit.
        if format != FORMAT:
            raise ImportError(
                f"holon.apps was generated in format {format!r}, and this holon-sh reads format "
                f"{FORMAT}: upgrade holon-sh"
            )
        return super().__new__(cls)

    def __init__(
        self,
        format: int = FORMAT,
        *,
        call_style: Literal["keywords", "mapping"],
        root: Path,
        apps: Sequence[AppSpec],
    ) -> None:
        if call_style not in ("keywords", "mapping"):
            raise ValueError(f'call_style must be "keywords" or "mapping", got {call_style!r}')
        self.format = format
        self.call_style = call_style
        self.root = root
        self.apps = apps
