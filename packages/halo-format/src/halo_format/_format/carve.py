"""Where a value is cut into nodes, and how a branch is summarised."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from halo_format._format.canonical import canonical_bytes, sorted_names

Carve = Callable[[Any, list[str]], Mapping[str, Any]]
Summarize = Callable[[Any, dict[str, str]], str]


@dataclass(frozen=True)
class AutoCarve:
    """The default rule. A class, so that `encode` can tell it and apply it without asking."""

    array_threshold: int
    inline_bytes: int

    def __call__(self, value: Any, path: Sequence[str] = ()) -> dict[str, Any]:
        if isinstance(value, dict) and len(canonical_bytes(value)) > self.inline_bytes:
            return {"as": "branch", "children": dict(value)}
        if isinstance(value, (list, tuple)) and len(value) > self.array_threshold:
            return {"as": "branch", "children": self.chunks(value)}
        return {"as": "leaf"}

    def chunks(self, items: Sequence[Any]) -> dict[str, Any]:
        step = self.array_threshold
        return {str(at // step): items[at : at + step] for at in range(0, len(items), step)}


def make_auto_carve(array_threshold: int = 25, inline_bytes: int = 1024) -> Carve:
    """A rule that splits objects over `inline_bytes` by key, and long arrays into chunks.

    Raises:
        ValueError: `array_threshold` is less than 1.
    """
    if array_threshold < 1:
        raise ValueError(f"array_threshold must be at least 1, got {array_threshold}")
    return AutoCarve(array_threshold, inline_bytes)


auto_carve = make_auto_carve()


def derive_summary(value: Any, branches: dict[str, str]) -> str:
    """The default summary of a branch: how many children it has, and their names."""
    if not branches:
        return "0 branches"
    noun = "branch" if len(branches) == 1 else "branches"
    return f"{len(branches)} {noun}: {', '.join(sorted_names(branches))}"
