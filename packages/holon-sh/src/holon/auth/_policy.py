"""What a protected server asks of its callers, and what it tells them to ask their issuer for."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from mcp.server.auth.provider import TokenVerifier
from mcp.server.auth.settings import AuthSettings

from holon._signin.settings import is_scope

logger = logging.getLogger("holon.auth")

# OpenID's own scopes belong to no API, so they take no prefix.
_OPENID_SCOPES = frozenset({"openid", "profile", "email", "address", "phone"})


class Tools(Protocol):
    """What `require_scopes` asked for the tools of one kind of server."""

    async def names(self) -> Iterable[str]: ...

    async def listed_name(self, called: str) -> str:
        """The name in `tools/list` of the tool that a call reaches. It may answer to others."""

    async def scopes(self, name: str) -> list[str] | None: ...


@dataclass
class Policy:
    settings: AuthSettings
    verifier: TokenVerifier
    tools: Tools
    tool_scopes: Mapping[str, list[str]]
    sign_in_scopes: list[str]
    """What a 401 tells a client to ask for, besides the scopes that every token must have."""
    scope_prefix: str
    allow_anonymous: bool
    _supported: list[str] | None = None

    @property
    def required(self) -> list[str]:
        """The scopes that every token must have."""
        return self.settings.required_scopes or []

    async def needed_by(self, tool: object) -> list[str] | None:
        """A tool's own scopes, or `None` if it is open to every caller that the server admits."""
        if not isinstance(tool, str):
            return None
        name = await self.tools.listed_name(tool)
        marked, listed = await self.tools.scopes(name), self.tool_scopes.get(name)
        return None if marked is None and listed is None else [*(marked or ()), *(listed or ())]

    async def supported(self) -> list[str]:
        """Every scope that some call needs. Strangers can ask, so the tools are listed once."""
        if self._supported is None:
            scopes = [*self.required, *self.sign_in_scopes]
            for name in [*await self._tool_names(), *self.tool_scopes]:
                scopes += await self.needed_by(name) or ()
            self._supported = scopes
        return self._supported

    async def _tool_names(self) -> Iterable[str]:
        try:
            return await self.tools.names()
        except Exception:  # A server's own `list_tools` may need a caller, and there is none yet.
            logger.warning("Can't list the tools, so their scopes aren't advertised", exc_info=True)
            return ()

    def as_requested(self, scopes: Iterable[str]) -> list[str]:
        """Scopes as a client must spell them. Whether to ask for a refresh token is up to it."""
        return [
            scope if scope in _OPENID_SCOPES else self.scope_prefix + scope
            for scope in dict.fromkeys(scopes)
            if is_scope(scope) and scope != "offline_access"
        ]
