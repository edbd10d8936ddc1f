"""A shape map's lines about the parts of a document."""

from collections import Counter

from halo_format._outlines import Outline, Part
from halo_format._session.fields import WIDTH, Line, counted
from halo_format._values.names import literal, preview


def outline_line(ref: str, outline: Outline, remark: str) -> Line:
    """A summary, above a line for each part."""
    kinds = Counter(part.kind for part in outline.parts)
    summary = ", ".join(_counted(count, kind) for kind, count in kinds.items())
    summary = summary if outline.title == "lines" else f"{outline.title}, {summary}"
    lines = (
        Line(f"{outline.parts[at].ref(ref)}  {_described(outline.parts[at])}", position=at)
        for at in _by_importance(outline.parts)
    )
    return Line(f"outline({ref})  {summary}{remark}", lines, len(outline.parts), f"outline({ref})")


def _by_importance(parts: list[Part]) -> list[int]:
    """Their positions: the topmost first, then the largest, taking each kind in turn."""
    taken: Counter[tuple[int, str]] = Counter()
    ranked = []
    for at, part in sorted(enumerate(parts), key=lambda each: -each[1].weight):
        taken[part.level, part.kind] += 1
        ranked.append((part.level, taken[part.level, part.kind], at))
    return [at for *_, at in sorted(ranked)]


def _described(part: Part) -> str:
    if part.kind == "file":
        return f"{preview(part.name, 100)}  +{part.counts['added']} -{part.counts['removed']}"
    if part.kind == "folder":
        return f"{part.counts['count']} in {literal(part.name[-100:])}"
    if part.kind == "lines":
        return f"{part.counts['count']} like {preview(part.name, 110)}"
    if part.kind == "heading":
        return f"{'#' * part.level} {preview(part.name, WIDTH)}"
    nesting = "" if part.kind == "error" else ". " * (part.level - 1)
    return f"{nesting}{part.kind} {preview(part.name, 140)}"


def _counted(count: int, kind: str) -> str:
    if kind == "lines":
        return f"{counted(count, 'kind')} of line"
    return counted(count, kind)
