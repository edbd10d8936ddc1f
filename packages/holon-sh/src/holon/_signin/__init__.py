"""Signing in to a server with OAuth, for holon.client and holon-types.

The SDK's `mcp.client.oauth` runs every flow. It is slow to import, so the functions here load it
only when they are called.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from holon._signin.errors import SignInError
from holon._signin.settings import OAuth, Settings, check_declared, login_command, parse_settings
from holon._signin.token_file import TokenFile

if TYPE_CHECKING:
    from holon._signin.oauth import StoredAuth

__all__ = [
    "OAuth",
    "Settings",
    "SignInError",
    "auth_for",
    "check_declared",
    "is_signed_in",
    "login_command",
    "parse_settings",
    "sign_in",
    "sign_out",
]


def is_signed_in(url: str) -> bool:
    """Whether the user has tokens for this server. They may have expired."""
    return TokenFile(url).exists()


def auth_for(url: str, settings: Settings, alias: str | None = None) -> StoredAuth:
    """The `httpx2.Auth` that sends the user's tokens, and refreshes them. It opens no browser.

    Equal arguments give the same object. Its errors name `alias` in the command to run, so give
    one only if `holon login ALIAS` finds this server.
    """
    from holon._signin import oauth

    return oauth.auth_for(url, settings, alias)


async def sign_in(
    url: str,
    settings: Settings,
    *,
    show_url: Callable[[str], Awaitable[object]],
    options: Mapping[str, object] | None = None,
    more_scopes: Sequence[str] = (),
    timeout: float = 300,
) -> tuple[str, ...]:
    """Sign the user in, store the tokens, and return the scopes that were granted.

    `show_url` is given the page for the user to open, and is cancelled when the sign-in ends.
    `options` are those of `holon login`, as keys of `auth`; they are kept with the tokens.
    Client credentials need no user, so they are only tried.

    Raises:
        SignInError: It was refused, was not finished within `timeout` seconds, or can't start.
    """
    from holon._signin import oauth

    return await oauth.sign_in(url, settings, options or {}, show_url, more_scopes, timeout)


async def sign_out(url: str, settings: Settings) -> bool:
    """Delete the user's tokens for a server, and return whether its issuer also revoked them.

    Raises:
        SignInError: They can't be deleted.
    """
    from holon._signin import oauth

    return await oauth.sign_out(url, settings)
