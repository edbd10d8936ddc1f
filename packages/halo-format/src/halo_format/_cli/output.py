"""Printing. Results go to standard output, and remarks to standard error."""

import json
import re
import sys
from collections.abc import Container, Sequence

# All control characters but tab and line feed.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# A longer cell pushes its own row along, and not all the others.
_WIDEST_COLUMN = 80
_MOST_NAMED = 5


def say(text: str) -> None:
    """Stored text is not trusted with a terminal; a pipe gets it exactly."""
    print(_harmless(text) if sys.stdout.isatty() else text, end="" if text.endswith("\n") else "\n")


def say_json(value: object) -> None:
    say(json.dumps(value, ensure_ascii=False, indent=2))


def note(text: str) -> None:
    sys.stdout.flush()
    print(f"halo: {_harmless(text)}", file=sys.stderr)


def one_line(text: str) -> str:
    """A name or ref that someone else chose, unable to pose as a line of ours."""
    return text if text.isprintable() else json.dumps(text)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(one_line, names[:_MOST_NAMED])) + more


def tool_name(server: str | None, tool: str) -> str:
    return f"{server}: {tool}" if server else tool


def in_units(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("KB", 10**3)):
        if size >= scale:
            return f"{round(size / scale, 1):,g} {unit}"
    return counted(size, "byte")


def table(rows: list[tuple[str, ...]], numbers: Container[int] = ()) -> str:
    """The columns in `numbers` are set to the right."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*cells, strict=True)]
    forms = [f"{'>' if at in numbers else '<'}{width}" for at, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, forms)).rstrip() for row in cells)


def _harmless(text: str) -> str:
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))
