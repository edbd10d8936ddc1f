"""`halo proxy`."""

import contextlib
import importlib.util
import os
import re
import uuid
from argparse import Namespace
from collections.abc import Iterator
from urllib.parse import urlsplit

from halo_format import HaloError, HaloSession, MemoryStore
from halo_format._session.session import DEFAULT_MAX_BYTES
from halo_format.cli._output import note
from halo_format.cli._place import chosen_store, opened
from halo_format.hosts import Gate

_HEADER = re.compile(r"(?P<name>[\w!#$%&'*+.^`|~-]+):[ \t]*(?P<value>[ -~\t]*?)[ \t]*", re.ASCII)
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def proxy(options: Namespace) -> int:
    """Put Halo in front of an MCP server, for a host that speaks stdio."""
    if importlib.util.find_spec("anyio") is None:
        raise HaloError("the proxy needs the `mcp` extra: install halo-format[mcp]")
    from halo_format.proxy import run

    target = _target(options.target)
    if options.header and not isinstance(target, str):
        raise HaloError("--header is for a URL; a command gets its settings from the environment")
    headers = dict(map(_header, options.header))
    with _session(options) as session:
        gate = Gate(session, threshold=options.threshold, by_reference=options.by_reference)
        return run(target, headers, gate, options.exclude)


def _target(words: list[str]) -> str | list[str]:
    if not words:
        raise HaloError("give a URL, or a command after --")
    if not words[0].lower().startswith(("http://", "https://")):
        return words
    url = _expanded(words[0])
    # No URL is quoted, since it may hold a token.
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if len(words) == 1 and parts.hostname and parts.port != 0 and url.isprintable():
            return url
    raise HaloError("that is not a valid URL, or there are words after it")


def _header(text: str) -> tuple[str, str]:
    found = _HEADER.fullmatch(_expanded(text).strip())
    if found is None:
        raise HaloError("write --header as 'NAME: VALUE', in ASCII and on one line")
    return found["name"], found["value"]


def _expanded(text: str) -> str:
    for name in _VARIABLE.findall(text):
        if name not in os.environ:
            raise HaloError(f"the environment variable {name} is not set")
    return _VARIABLE.sub(lambda found: os.environ[found[1]], text)


@contextlib.contextmanager
def _session(options: Namespace) -> Iterator[HaloSession]:
    """A named session is kept. Any other is dropped at the end.

    The default store is on disk for the sake of its ids. In memory, every proxy of a host, and
    every restart, would have its own `m1`, and a model could read the wrong one without knowing.
    """
    location = chosen_store(options)
    try:
        store = opened(location, create=True)
    except HaloError as error:
        if location is not None or options.session:
            raise
        note(f"{error}; keeping results in memory")
        store = MemoryStore(max_bytes=DEFAULT_MAX_BYTES)
    with store:
        session = HaloSession(store, name=options.session or f"proxy-{uuid.uuid4().hex[:12]}")
        try:
            yield session
        finally:
            if not options.session:
                _clear(session)


def _clear(session: HaloSession) -> None:
    try:
        if session.audit.head is not None:
            session.drop_session()
            session.gc()
    except HaloError as error:
        note(f"could not clear the session {session.name}: {error}")
