"""`holon login` and `holon logout`, and the offer to sign in when a server answers 401."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import anyio
import click

from holon import tooling
from holon_types import console
from holon_types.contract import JsonObject
from holon_types.dependency import (
    Endpoint,
    RegistryEntry,
    Source,
    describe,
    settings_of,
    with_settings,
)
from holon_types.errors import InputError
from holon_types.project.declared import project_dependencies
from holon_types.project.editors import endpoint_of
from holon_types.project.layout import Project
from holon_types.project.lock import Lock
from holon_types.reach import url_variable

_TIMEOUT = 300
_REGISTRY_TIMEOUT = 30
_NOT_THE_CLIENTS = ("scopes", "issuer", "resource", "assume_pkce")


@dataclass(frozen=True)
class _Server:
    alias: str | None
    url: str
    auth: Any = None
    """As it is declared, with its variables still in it."""

    @property
    def name(self) -> str:
        return self.alias or describe(Endpoint(self.url))

    def settings(self) -> tooling.Settings:
        declared = self.auth if isinstance(self.auth, dict) else {}
        return tooling.parse_settings(_expanded(self.name, declared))


def login(
    server: str,
    folder: Path | None,
    *,
    scopes: Sequence[str] = (),
    browser: bool = True,
    timeout: float = _TIMEOUT,
    **flags: object,
) -> None:
    """Sign in to a URL, or a dependency of the project in `folder`. `flags` are keys of `auth`."""
    found = _find(server, folder)
    if flags.get("client_id"):
        flags["client_secret"] = os.environ.get("HOLON_CLIENT_SECRET")
        if isinstance(found.auth, dict):
            # The declared client is not used, so its variables need not be set.
            shared = {key: found.auth[key] for key in _NOT_THE_CLIENTS if key in found.auth}
            found = replace(found, auth=shared or "oauth")
    options = {key: value for key, value in flags.items() if value}
    with _about(found.name):
        _sign_in(found, found.settings(), options, scopes, browser=browser, timeout=timeout)
    if found.alias and (variable := _token_variable(found.alias)):
        console.warn(f"{variable} is set, and is used in place of this sign-in")
    elif found.alias and not found.auth:
        console.note(f"run `holon types generate` to record that {found.alias} needs a sign-in")


def logout(server: str, folder: Path | None) -> None:
    """Delete the user's tokens for a server, and have its issuer revoke them if it can."""
    found = _find(server, folder)
    with _about(found.name):
        if not tooling.is_signed_in(found.url):
            console.say(f"You are not signed in to {found.name}")
            return
        try:
            settings = found.settings()
        except (InputError, tooling.SignInError):
            settings = tooling.Settings()  # Only revoking needs a client's secret.
        is_revoked = anyio.run(tooling.sign_out, found.url, settings)
    console.say(f"Signed out of {found.name}")
    if not is_revoked:
        console.note("the tokens are deleted here, but the issuer did not revoke them")


def offer(alias: str, source: Endpoint) -> bool:
    """After a 401, whether to try again with OAuth. At a terminal, the user may sign in now."""
    if _has_own_token(source) or _token_variable(alias):
        return False
    server = _server(alias, settings_of(source))
    with _about(alias):
        settings = server.settings()
        if not server.auth and tooling.is_signed_in(server.url):
            return True
        if not (settings.needs_user and sys.stdin.isatty() and sys.stderr.isatty()):
            return False
        question = f"{alias} ({describe(Endpoint(server.url))}) needs a sign-in. Sign in now?"
        if not click.confirm(console.one_line(question), default=True, err=True):
            return False
        _sign_in(server, settings, {})
    return True


def with_sign_in(source: Source) -> Source:
    """The source, with `auth = "oauth"` if it has no credentials and the user has signed in."""
    if not isinstance(source, Endpoint) or _has_own_token(source) or "auth" in settings_of(source):
        return source
    with contextlib.suppress(InputError, tooling.SignInError):  # Connecting will report these.
        if tooling.is_signed_in(_server(None, settings_of(source)).url):
            return with_settings(source, auth="oauth")
    return source


def _has_own_token(source: Endpoint) -> bool:
    return any(name.lower() == "authorization" for name in source.headers)


def _token_variable(alias: str) -> str | None:
    """`<ALIAS>_MCP_TOKEN`, if it is set."""
    name = f"{tooling.variable_prefix(alias)}_MCP_TOKEN"
    return name if os.environ.get(name, "").strip() else None


def _find(server: str, folder: Path | None) -> _Server:
    project = Project.find(folder)
    entries = Lock.read(project.lock).entries
    sources = {alias: entry.source for alias, entry in entries.items()}
    sources |= {found.alias or "": found.source for found in project_dependencies(project)}

    def binding_of(alias: str) -> JsonObject:
        """The lock knows a registry entry's URL, and an `auth` that `generate` found was needed."""
        source, entry = sources[alias], entries.get(alias)
        declared = settings_of(endpoint_of(source, project.root) or source)
        if entry and entry.binding and entry.source == source:
            return {**entry.binding, **declared}
        return declared

    if "://" in server:
        named = _server(None, {"endpoint": server})
        for alias in sources:
            with contextlib.suppress(InputError):
                if (declared := _server(alias, binding_of(alias))).url == named.url:
                    return declared
        return named
    if not sources:
        raise InputError(f"there is no project here to look {server!r} up in; give an https:// URL")
    if server not in sources:
        raise InputError(f"there is no dependency {server!r}{tooling.hint(server, sources)}")
    binding, source = binding_of(server), sources[server]
    if isinstance(source, RegistryEntry) and not ("endpoint" in binding or url_variable(server)):
        binding = {**_ask_registry(server, source), **binding}
    return _server(server, binding)


def _ask_registry(alias: str, source: RegistryEntry) -> JsonObject:
    """The binding of an entry that can't be locked until the user has signed in."""
    from holon_types.sources import registry

    record = anyio.run(registry.look_up, source, "", _REGISTRY_TIMEOUT)
    # This only spells a package's command, which then turns out to have no URL.
    return settings_of(registry.connection(record, source, alias, run_packages=True))


def _server(alias: str | None, binding: JsonObject) -> _Server:
    server = _Server(alias, binding.get("endpoint", ""), binding.get("auth"))
    variable = alias and url_variable(alias)
    url = (os.environ[variable] if variable else _expanded(server.name, server.url)).strip()
    if not url:
        raise InputError(f"{alias} is not reached by a URL, so there is nothing to sign in to")
    with contextlib.suppress(ValueError):
        if (parts := urlsplit(url)).scheme in ("http", "https") and parts.hostname:
            return replace(server, url=url)
    raise InputError(f"{alias or 'the server'} needs an http:// or https:// URL")


def _expanded(name: str, declared: Any) -> Any:
    from holon.client import BindingError

    try:
        return tooling.expand_variables(name, declared, [])
    except BindingError as error:
        raise InputError(str(error)) from None


def _sign_in(
    server: _Server,
    settings: tooling.Settings,
    options: JsonObject,
    scopes: Sequence[str] = (),
    *,
    browser: bool = True,
    timeout: float = _TIMEOUT,
) -> None:
    show = partial(_show_page, browser=browser and _has_browser())
    run = partial(
        tooling.sign_in, show_url=show, options=options, more_scopes=scopes, timeout=timeout
    )
    try:
        granted = anyio.run(run, server.url, settings)
    except KeyboardInterrupt:
        console.error(f"{server.name}: the sign-in was abandoned")
        raise click.Abort from None
    if settings.needs_user:
        console.say(f"Signed in to {server.name}" + (f" ({', '.join(granted)})" if granted else ""))
    else:
        console.say(f"The client credentials for {server.name} work; it needs no sign-in")
    if granted and (denied := [scope for scope in scopes if scope not in granted]):
        console.warn(f"the issuer did not grant {', '.join(denied)}")


async def _show_page(url: str, *, browser: bool) -> None:
    if browser:
        import webbrowser

        click.echo("Sign in with your browser. If it does not open, go to:", err=True)
        # Some browsers don't return until they are closed.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    else:
        click.echo("To sign in, open this URL in a browser:", err=True)
    click.echo(f"  {console.one_line(url)}", err=True)
    if not browser and os.name == "posix" and sys.stdin.isatty():
        await _take_pasted_address(parse_qs(url.partition("?")[2])["redirect_uri"][0])


async def _take_pasted_address(redirect_uri: str) -> None:
    """A browser on another machine can't reach our loopback port, so we make its request."""
    import httpx2

    click.echo(
        "If that browser is on another machine, it ends on a page that does not load. "
        "Paste that page's address here.",
        err=True,
    )
    while True:
        await anyio.wait_readable(sys.stdin.fileno())
        if not (line := sys.stdin.readline()):
            return
        query = line.strip().partition("?")[2]
        async with httpx2.AsyncClient(trust_env=False) as client:
            with contextlib.suppress(httpx2.HTTPError, httpx2.InvalidURL):
                if (await client.get(f"{redirect_uri}?{query}")).is_success:
                    return
        click.echo(f"That is not from this sign-in. It starts with {redirect_uri}?", err=True)


def _has_browser() -> bool:
    """Without a display, Python would start a text browser over the terminal."""
    has_display = any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
    return has_display or sys.platform in ("darwin", "win32")


@contextlib.contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except tooling.SignInError as error:
        raise InputError(f"{name}: {error}") from None
