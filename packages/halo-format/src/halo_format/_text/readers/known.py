"""The formats that `data` reads. To add one, write a module for it and give it a row here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from halo_format._text.readers import (
    access_log,
    blocks,
    columns,
    csv,
    diagnostics,
    git_log,
    hits,
    json,
    json_in_text,
    json_lines,
    listing,
    logfmt,
    python,
    table,
    toml,
    xml,
    yaml,
)
from halo_format._text.readers.reading import Reading

_MB = 1_000_000


class Reader(Protocol):
    def looks_like(self, text: str) -> bool:
        """Whether the start of the text bears the format out. It loads no parser."""

    def read(self, text: str, reading: Reading) -> Any:
        """A plain value or a `Grid`. Raises `Unreadable`, and calls `reading.damaged`."""


def _whole_lines(text: str, length: int) -> str:
    return text[: text.find("\n", length, 5 * length) + 1 or text.rfind("\n", 0, length) + 1]


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    reader: Reader
    checked: int
    """The longest text that a map has the time to read whole."""
    sampled: int = 0
    """Beyond that, the longest that a map judges by its start: what a query has time to read."""
    start_of: Callable[[str, int], str] = _whole_lines
    """A text's start, of about this length, as a text in the same format."""
    is_log: bool = False
    """Whether its rows may report errors, with which a map should lead."""


# In the order in which they are tried: those that few texts could pass for come first.
FORMATS = [
    Format("jsonl", "JSON Lines", json_lines, _MB, 40 * _MB, is_log=True),
    Format("json", "JSON", json, 8 * _MB),
    Format("python", "a Python literal", python, 250_000, 5 * _MB, python.start_of),
    Format("xml", "XML", xml, _MB, 15 * _MB, xml.start_of),
    Format("access", "an access log", access_log, _MB // 2, 20 * _MB),
    Format("logfmt", "logfmt", logfmt.READER, _MB // 2, 20 * _MB, is_log=True),
    Format("ls", "a listing of files", listing, _MB // 2, 20 * _MB),
    Format("diagnostics", "diagnostics", diagnostics, _MB // 2, 20 * _MB, is_log=True),
    Format("grep", "search hits", hits, _MB // 2, 20 * _MB),
    Format("toml", "TOML", toml, 500_000, 4 * _MB, toml.start_of),
    Format("yaml", "YAML", yaml, _MB, 12 * _MB, yaml.start_of),
    Format("blocks", "a git log", git_log, _MB, 20 * _MB),
    Format("blocks", "key: value blocks", blocks, _MB, 20 * _MB),
    Format("table", "a table", table, _MB, 20 * _MB),
    Format("columns", "a table", columns, 2 * _MB),
    Format("csv", "CSV", csv, _MB, 120 * _MB, csv.start_of),
    Format("json", "JSON", json_in_text, 8 * _MB),
]
SYNONYMS = {
    "yml": "yaml",
    "ndjson": "jsonl",
    "jsonlines": "jsonl",
    "json lines": "jsonl",
    "markdown": "table",
    "md": "table",
    "box": "table",
    "git": "blocks",
    "py": "python",
    "tsv": "\t",
}
NAMES = ", ".join(dict.fromkeys([*(each.name for each in FORMATS), "tsv"]))
