import re
from collections.abc import Iterable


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


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
