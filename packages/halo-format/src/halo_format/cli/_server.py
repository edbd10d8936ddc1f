"""Reaching the server behind a proxy, and `halo login` and `logout`."""

import contextlib
import importlib.util
import os
import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from halo_format import HaloError
from halo_format.cli._output import say
from halo_format.cli._place import VARIABLE, data_folder, expanded, variable

if TYPE_CHECKING:
    from halo_format.proxy._run import Connection

_INSTALL_EXTRA = "install halo-format[mcp], from where you installed Halo"
_HEADER = re.compile(r"(?P<name>[\w!#$%&'*+.^`|~-]+):[ \t]*(?P<value>[ -~\t]*?)[ \t]*", re.ASCII)


def connection_to_server(options: Namespace) -> "Connection":
    """The way to the server that `halo proxy` was given. Nothing starts until it is entered."""
    if not options.target:
        raise HaloError("give a URL, or a command after --")
    if is_url(options.target[0]):
        url, headers = _url(*options.target), _headers(options)
        require_sdk()
        from halo_format.proxy._remote.endpoint import connect

        return connect(url, headers, _token_folder())
    if options.header or options.env_header:
        raise HaloError("--header is for a URL; a command gets its settings from the environment")
    from halo_format.proxy._command import start

    return start(options.target)


def login(options: Namespace) -> int:
    """Sign in to a server with OAuth now, so that its proxy need not ask."""
    require_sdk()
    from halo_format.proxy._remote.sign_in import log_in

    log_in(_url(options.url), _token_folder())
    say("Signed in.")
    return 0


def logout(options: Namespace) -> int:
    """Revoke and delete your tokens for a server."""
    require_sdk()
    from halo_format.proxy._remote.sign_in import log_out

    had_tokens = log_out(_url(options.url), _token_folder())
    say("Signed out." if had_tokens else "You were not signed in at exactly that URL.")
    return 0


def require_extra() -> None:
    if importlib.util.find_spec("anyio") is None:
        raise HaloError(f"the proxy needs the `mcp` extra: {_INSTALL_EXTRA}")


def require_sdk() -> None:
    """Only a URL needs the SDK, and importing it takes longer than all the rest of the start."""
    try:
        import mcp.client.oauth  # noqa: F401
    except ImportError as error:
        cure = _INSTALL_EXTRA
        if sys.version_info < (3, 11):
            cure = f"that needs Python 3.11, and this is 3.10. On a later Python, {cure}"
        raise HaloError(f"a URL needs mcp 2.4 or later: {cure}") from error


def is_url(word: str) -> bool:
    """A variable may hold the start of it."""
    start = VARIABLE.match(word)
    word = os.environ.get(start[1], "") if start else word
    return word.lower().startswith(("http://", "https://"))


def header_variable(name: str) -> str:
    """Where `--env-header NAME` finds its value. Other users can list arguments, but not these."""
    return "HALO_HEADER_" + re.sub(r"[^A-Z0-9]", "_", name.upper())


def _token_folder() -> Path:
    return data_folder() / "tokens-v1"


def _url(word: str, *more: str) -> str:
    url = expanded(word)
    # No URL is quoted, since it may hold a token.
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if not more and is_url(url) and parts.hostname and parts.port != 0 and url.isprintable():
            parts.hostname.encode("idna")
            return url
    raise HaloError("that is not a valid URL, or there are words after it")


def _headers(options: Namespace) -> dict[str, str]:
    from_environment = [f"{name}: {variable(header_variable(name))}" for name in options.env_header]
    return dict(map(_header, [*options.header, *from_environment]))


def _header(text: str) -> tuple[str, str]:
    found = _HEADER.fullmatch(expanded(text).strip())
    if found is None:
        raise HaloError("write --header as 'NAME: VALUE', in ASCII and on one line")
    return found["name"], found["value"]
