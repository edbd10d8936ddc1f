"""Signing in to a server with OAuth. The SDK runs the flow, and keeps and refreshes the tokens."""

from pathlib import Path

import anyio
from anyio.abc import TaskGroup
from mcp.client.oauth import (
    AuthorizationRequiredError,
    BrowserAuth,
    Challenge,
    FileOAuthStore,
    OAuthError,
    UserAuth,
    authorize_in_browser,
)

from halo_format import HaloError
from halo_format.proxy._remote.routes import UnusableProxy, new_client


class SignIn:
    """One user's tokens for one server, in a folder that all of the user's proxies share."""

    def __init__(self, url: str, folder: Path, tasks: TaskGroup) -> None:
        self._auth = _auth(url, folder)
        self._tasks = tasks
        self._flow: _Flow | None = None
        self._may_have_token = folder.exists()
        """Spares a server that never asks for a token a look in the store for every request."""

    async def token(self) -> str | None:
        """The token to send, refreshed if it is about to expire."""
        try:
            return await self._auth.get_access_token() if self._may_have_token else None
        except OAuthError as error:
            # If the server needs one, its refusal leads to `replacement`, which says what is wrong.
            self._may_have_token = not isinstance(error, AuthorizationRequiredError)
            return None

    async def replacement(self, refused: str | None, challenge: Challenge, *, may_ask: bool) -> str:
        """Another token: from another process, by a refresh or, if `may_ask`, from the browser.

        Raises:
            OAuthError: There is none to be had.
        """
        self._may_have_token = True
        try:
            return await self._auth.get_access_token(rejected_token=refused, challenge=challenge)
        except AuthorizationRequiredError:
            if not may_ask:
                raise
        await self._in_browser(challenge)
        self._may_have_token = True
        return await self._auth.get_access_token()

    async def _in_browser(self, challenge: Challenge) -> None:
        """All callers share one flow, and it goes on if they stop waiting: the user is mid-way.

        Raises:
            OAuthError: The flow failed, or the user declined.
        """
        if self._flow is None or self._flow.ended.is_set():
            self._flow = _Flow()
            self._tasks.start_soon(self._run, self._flow, challenge)
        flow = self._flow
        await flow.ended.wait()
        if flow.error is not None:
            raise flow.error

    async def _run(self, flow: "_Flow", challenge: Challenge) -> None:
        try:
            await authorize_in_browser(self._auth, challenge)
        except OAuthError as error:
            flow.error = error
        finally:
            flow.ended.set()


def log_in(url: str, folder: Path) -> None:
    """Sign in now, where no host is counting the seconds.

    Raises:
        HaloError: The flow failed, or the user declined.
    """
    try:
        anyio.run(_auth(url, folder).authorize)
    except OAuthError as error:
        raise HaloError(f"signing in failed: {cause_of(error)}") from error


def log_out(url: str, folder: Path) -> bool:
    """Revoke and delete the tokens; whether there were any.

    Raises:
        HaloError: The folder could not be read or written.
    """
    auth = _auth(url, folder)
    try:
        had_tokens = anyio.run(auth.get_tokens) is not None
        anyio.run(auth.delete_tokens)
    except OAuthError as error:
        raise HaloError(f"signing out failed: {cause_of(error)}") from error
    return had_tokens


def cause_of(error: OAuthError) -> str:
    return str(error.__cause__ if isinstance(error.__cause__, UnusableProxy) else error)


def _auth(url: str, folder: Path) -> UserAuth:
    store = FileOAuthStore(folder, encryption_key=None)
    return BrowserAuth("Halo", store=store, http_client_factory=new_client).for_server(url)


class _Flow:
    def __init__(self) -> None:
        self.ended = anyio.Event()
        self.error: OAuthError | None = None
