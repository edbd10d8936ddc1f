"""What a dry run shows: the difference between two versions of a config, without its secrets."""

import copy
import difflib
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from halo_format._wrap.config_file import Document
from halo_format._wrap.hosts import Place
from halo_format._wrap.servers import Config

_MAY_BE_SECRET = ("env", "headers", "http_headers", "oauth", "auth")
# difflib's time is cubic in the length of a text that repeats itself, as ~/.claude.json does.
_LINES_AT_ONCE = 200


def difference(before: Document, after: Document, place: Place) -> Iterator[str]:
    """The hunks of a unified diff."""
    old, new = _without_secrets(before, place), _without_secrets(after, place)
    for start, end in itertools.pairwise(_cuts(old, new)):
        lines = difflib.unified_diff(old[start[0] : end[0]], new[start[1] : end[1]], lineterm="")
        for line in itertools.islice(lines, 2, None):
            if hunk := re.fullmatch(r"@@ -(\d+)(\S*) \+(\d+)(\S*) @@", line):
                first, second = int(hunk[1]) + start[0], int(hunk[3]) + start[1]
                line = f"@@ -{first}{hunk[2]} +{second}{hunk[4]} @@"
            yield line


def _cuts(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Places that are the same in both: the ends, and some lines that each has only once."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    cuts = [(0, 0)]
    for at, line in enumerate(old):
        if at >= cuts[-1][0] + _LINES_AT_ONCE and places.get(line, 0) > cuts[-1][1]:
            cuts.append((at, places[line]))
    return [*cuts, (len(old), len(new))]


def _without_secrets(document: Document, place: Place) -> list[str]:
    config = Config(document.value, place)
    for entry in (entry for table in config.tables for entry in table.entries.values()):
        for key in _MAY_BE_SECRET:
            if isinstance(entry, dict) and isinstance(entry.get(key), dict):
                entry[key] = dict.fromkeys(entry[key], "...")
    hidden = copy.copy(document)
    hidden.update(config.value)
    return hidden.text.splitlines()
