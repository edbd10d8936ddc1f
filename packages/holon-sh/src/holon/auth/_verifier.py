"""The token verifier for JWTs."""

import hashlib
import logging
import time
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

import jwt
from mcp.server.auth.provider import AccessToken

from holon.auth._errors import TokenRefused
from holon.auth._issuer import Issuer
from holon.auth._jwks import ALGORITHMS
from holon.auth._keys import KeyCache

logger = logging.getLogger("holon.auth")

_REMEMBERED_TOKENS = 10_000
# RFC 9068 and OpenID, then the spellings of Okta and Microsoft Entra.
_CLIENT_CLAIMS = ("client_id", "azp", "cid", "appid")


class JWTVerifier:
    """The SDK's `TokenVerifier`, for JWTs that one issuer signs for this server.

    Why a token was refused is logged to `holon.auth`; the token itself never is.

    Args:
        issuer: The exact `iss` claim. Keys are found from it by discovery.
        audience: The `aud` that a token must name, or several, of which it must name one.
        jwks_url: Where the keys are, in place of discovery.
        algorithms: The signature algorithms accepted; by default every asymmetric one.
        leeway: Seconds that the issuer's clock may run ahead (`nbf`, `iat`). `exp` gets none.
        key_lifetime: Seconds for which fetched keys are trusted.
        cooldown: Seconds without a fetch after one that failed, or that an unknown key caused.
        timeout: Seconds allowed for discovery and the fetch together.
        allow_http: Fetch keys without TLS from a host other than loopback.

    Raises:
        ValueError: If a setting is malformed or would make the check unsafe.
    """

    def __init__(
        self,
        issuer: str,
        audience: str | Iterable[str],
        *,
        jwks_url: str | None = None,
        algorithms: Iterable[str] = ALGORITHMS,
        leeway: float = 5,
        key_lifetime: float = 300,
        cooldown: float = 5,
        timeout: float = 5,
        allow_http: bool = False,
    ) -> None:
        if min(key_lifetime, timeout) <= 0 or min(leeway, cooldown) < 0:
            raise ValueError(
                "key_lifetime and timeout must be above 0, and leeway and cooldown at least 0"
            )
        self._issuer = issuer
        self._audiences = _names("audience", audience)
        self._algorithms = _names("algorithms", algorithms)
        if refused := [name for name in self._algorithms if name not in ALGORITHMS]:
            raise ValueError(
                f"algorithms must be asymmetric ({', '.join(ALGORITHMS)}), got {refused[0]!r}"
            )
        self._leeway = leeway
        self._cache = KeyCache(
            Issuer(issuer, jwks_url, timeout, allow_http), lifetime=key_lifetime, cooldown=cooldown
        )
        self._admitted: OrderedDict[bytes, None] = OrderedDict()

    async def verify_token(self, token: str) -> AccessToken | None:
        """What the token grants, or `None` if it fails any check."""
        try:
            claims = await self._verify(token)
        except (TokenRefused, jwt.PyJWTError) as reason:
            # The reason can quote the token's header, which a stranger wrote.
            logger.info("Refused a token: %.300r", str(reason))
            return None
        named = [claims["aud"]] if isinstance(claims["aud"], str) else claims["aud"]
        clients = (claims.get(name) for name in _CLIENT_CLAIMS)
        return AccessToken(
            token=token,
            client_id=next((client for client in clients if isinstance(client, str)), ""),
            scopes=_granted_scopes(claims),
            expires_at=int(claims["exp"]),
            resource=next(audience for audience in self._audiences if audience in named),
            subject=claims.get("sub"),
            claims=claims,
        )

    async def _verify(self, token: str) -> dict[str, Any]:
        header = self._screen(token)
        digest = hashlib.sha256(token.encode()).digest()
        was_admitted = digest in self._admitted

        # Old keys still serve the tokens that they let in, so an outage ends nobody's work.
        can_use_cache = self._cache.is_fresh or (was_admitted and self._cache.is_fetching)
        claims = self._decode(token, header) if can_use_cache else None
        if claims is None:
            await self._cache.refresh()
            if not (self._cache.is_fresh or was_admitted):
                raise TokenRefused("the issuer's keys cannot be fetched")
            claims = self._decode(token, header)
        if claims is None:
            raise TokenRefused(f"no key of the issuer signed it (kid {header.get('kid')!r})")

        self._admitted[digest] = None
        self._admitted.move_to_end(digest)
        if len(self._admitted) > _REMEMBERED_TOKENS:
            self._admitted.popitem(last=False)
        return claims

    def _screen(self, token: str) -> dict[str, Any]:
        """The header of a token that is worth a key lookup. Nothing read here is trusted."""
        if not token.isascii() or token.count(".") != 2:
            raise TokenRefused("it is not a signed JWT")
        parts = jwt.decode_complete(token, options={"verify_signature": False})
        header: dict[str, Any] = parts["header"]
        if header.get("alg") not in self._algorithms:
            raise TokenRefused(f"its algorithm {header.get('alg')!r} is not accepted")
        if (issuer := parts["payload"].get("iss")) != self._issuer:
            raise TokenRefused(f"its issuer is {issuer!r}, not {self._issuer!r}")
        return header

    def _decode(self, token: str, header: dict[str, Any]) -> dict[str, Any] | None:
        """The checked claims, or `None` if none of the cached keys signed the token."""
        for key in self._cache.keys:
            if key.algorithm_name != header["alg"] or header.get("kid") not in (None, key.key_id):
                continue
            try:
                claims = jwt.decode(
                    token,
                    key,
                    algorithms=self._algorithms,
                    issuer=self._issuer,
                    audience=self._audiences,
                    leeway=self._leeway,
                    options={"require": ["exp", "iss", "aud"], "enforce_minimum_key_length": True},
                )
            except jwt.InvalidSignatureError:
                continue
            except jwt.InvalidAudienceError:
                named = jwt.decode(token, options={"verify_signature": False})["aud"]
                raise TokenRefused(f"its audience is {named!r}, not {self._audiences}") from None
            if not isinstance(claims["exp"], int | float):
                raise TokenRefused("its exp is not a number")
            if claims["exp"] <= time.time():
                raise jwt.ExpiredSignatureError("Signature has expired")
            return claims
        return None


def _names(argument: str, given: str | Iterable[str]) -> list[str]:
    names = [given] if isinstance(given, str) else list(given or ())
    if not names or not all(isinstance(name, str) and name for name in names):
        raise ValueError(f"{argument} must be one or more non-empty strings, got {given!r}")
    return names


def _granted_scopes(claims: dict[str, Any]) -> list[str]:
    """Issuers write `scope` or `scp`, each as a list or as one string with spaces."""
    scopes: list[str] = []
    for value in (claims.get("scope"), claims.get("scp")):
        if isinstance(value, str):
            scopes += value.split(" ")
        elif isinstance(value, list):
            scopes += [scope for scope in value if isinstance(scope, str)]
    return list(dict.fromkeys(filter(None, scopes)))
