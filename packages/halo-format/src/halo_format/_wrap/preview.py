"""What a dry run shows: how each entry would change.

A secret may be anywhere in a config, so this shows only what Halo writes, and names.
"""

import difflib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from halo_format._wrap.entries import TYPE_KEYS, Entry
from halo_format._wrap.launch import Launch, flag
from halo_format._wrap.servers import Config

_HIDDEN = "..."


def difference(before: Config, after: Config) -> Iterator[str]:
    """The lines of a diff for each entry that differs."""
    for old, new in zip(before.tables, after.tables, strict=True):
        for name in old.entries | new.entries:
            if old.entries.get(name) != new.entries.get(name):
                yield f"@@ {json.dumps(name)}{new.suffix} @@"
                lines = difflib.ndiff(_lines(old.entries.get(name)), _lines(new.entries.get(name)))
                yield from (f"{line[0]}    {line[2:]}" for line in lines if line[0] != "?")


def _lines(entry: Entry | None) -> list[str]:
    if entry is None:
        return []
    shown = {key: _shown(key, value) for key, value in entry.items()}
    if launch := Launch.of(entry):
        flags = dict(launch.flags)
        if "--header" in flags:
            flags |= flag("--header", _HIDDEN)
        if any("://" in store for store in launch.values("--store")):
            flags |= flag("--store", _HIDDEN)
        rest = ["--", _HIDDEN] if launch.rest else []
        shown["args"] = replace(launch, flags=flags, rest=rest).members["args"]
    return [
        f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}"
        for key, value in shown.items()
    ]


def _shown(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return dict.fromkeys(value, _HIDDEN)
    return value if key in ("command", *TYPE_KEYS) else _HIDDEN
