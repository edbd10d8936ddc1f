"""How names and text are written for DuckDB. Both the session and the worker need this."""

import re
from collections.abc import Iterable

PATH_MARK = "\x1e"
"""Opens a subscript that stands for `->>` and its JSON path."""
_CASE_MARK = "\x1f"
_MARKED = re.compile(f"{_CASE_MARK}[0-9a-f]+")
_STEP = re.compile(r'\.(?:"([^"]*)"|([^.\["*]+))|\[([0-9]{1,9})\]')


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def as_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def kept_apart(names: Iterable[str]) -> dict[str, str]:
    """DuckDB ignores case, so of names that differ only by it, all but one get a marked name."""
    seen, marked = set(), {}
    for name in sorted(names, reverse=True):
        if name.lower() in seen or not name:
            capitals = "".join(str(int(each.isupper())) for each in name)
            marked[name] = f"{name}{_CASE_MARK}{int(capitals or '0', 2):x}"
        seen.add(name.lower())
    return marked


def unmarked(text: str) -> str:
    return _MARKED.sub("", text) if _CASE_MARK in text else text


def steps_of(path: str) -> list[str | int] | None:
    """The keys and indexes of a JSON path such as `$.a[0]`, if it is as plain as that."""
    if not path.startswith(("$", "/")):
        return [path]
    steps = list(_STEP.finditer(path))
    if "$" + "".join(step[0] for step in steps) != path:
        return None
    return [int(step[3]) if step[3] else step[1] or step[2] or "" for step in steps]
