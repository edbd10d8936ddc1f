"""Names: near misses, and how a server's are spelled in Python and in the environment."""

import keyword
import re
import unicodedata
from collections.abc import Container, Iterable


def nearest(word: object, known: Iterable[str]) -> str | None:
    """The known name that `word` is most likely a slip for."""
    from difflib import get_close_matches

    by_letters = {_letters(name): name for name in known}
    close = get_close_matches(_letters(str(word)), by_letters, n=1)
    return by_letters[close[0]] if close else None


def hint(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: a near spelling, or else the choices."""
    names = list(known)
    if (close := nearest(word, names)) is not None:
        return f"; did you mean {close!r}?"
    if not names:
        return "; there are none"
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"; the choices are {', '.join(names[:12])}{more}"


def variable_prefix(alias: str) -> str:
    """How `<ALIAS>_MCP_URL` and `<ALIAS>_MCP_TOKEN` spell an alias."""
    return re.sub(r"[^A-Z0-9]", "_", alias.upper())


def identifier(name: str) -> str:
    name = unicodedata.normalize("NFKC", name)  # As Python's parser does.
    if not name.isidentifier():
        name = "".join(c if f"_{c}".isidentifier() else "_" for c in name)
        name = name if name.isidentifier() else f"_{name}"
    name = re.sub(r"^__+", "_", name)  # Two would be mangled, or mean something to Python.
    return f"{name}_" if keyword.iskeyword(name) else name


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """A distinct identifier for each name, whatever their order. One that is valid is kept."""
    wanted = {name: identifier(name) for name in sorted(names)}
    given = {name: name for name in wanted if wanted[name] == name}
    taken = set(given)
    for name in [name for name in wanted if name not in given]:
        given[name] = wanted[name]
        if given[name] in taken:
            given[name] = unused(given[name], taken | {*wanted.values()}, "_")
        taken.add(given[name])
    return {name: given[name] for name in wanted}


def unused(name: str, taken: Container[str], separator: str = "") -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}{separator.removeprefix(name[-1])}{number}"
    return candidate


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
