"""Our settings and token files, handed to the SDK's `OAuthApp`."""

import secrets
import time
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import Any

import httpx2
import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from mcp.client.oauth import (
    AssertionProvider,
    Discovery,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    PendingAuthorization,
    RegisteredClient,
    ServerSettings,
    StepContext,
    UserAuth,
    authorize_in_browser,
    client_credentials,
)

from holon._proxies import new_http_client
from holon._signin.errors import DamagedFile, SignInError
from holon._signin.messages import explain, explain_request
from holon._signin.settings import Settings, checked_scopes
from holon._signin.store import Store, read_tokens
from holon._signin.token_file import TokenFile, normal_url

_CLIENT_NAME = "Holon"
_USER = "local"  # It is in the stored tokens, so changing it would sign everybody out.

# Port 0 is any free one. With the issuer fixed, the path has no need to tell issuers apart.
_REGISTERED_REDIRECT_URI = "http://127.0.0.1:0/callback"
_ASSERTION_SECONDS = 60
_CURVES = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}


class StoredAuth(httpx2.Auth):
    """The SDK's auth with no way to ask the user, whose errors say what to run instead."""

    def __init__(self, url: str, settings: Settings, alias: str | None) -> None:
        self._url = url
        self._settings = settings
        self._alias = alias
        self._sent: deque[str] = deque(maxlen=4)

    def secrets(self) -> list[str]:
        """What a server's error must not be allowed to repeat: the latest tokens, too."""
        return [*self._settings.secrets(), *self._sent]

    @cached_property
    def _auth(self) -> UserAuth:
        return _user_auth(self._url, self._settings)

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        try:
            async with aclosing(self._auth.async_auth_flow(request)) as flow:
                signed = await anext(flow)
                while True:
                    token = signed.headers.get("authorization", "").removeprefix("Bearer ")
                    if token and token not in self._sent:
                        self._sent.append(token)
                    signed = await flow.asend((yield signed))
        except StopAsyncIteration:
            return
        except OAuthError as error:
            error.args = (explain_request(error, self._url, self._settings, self._alias),)
            raise


auth_for = lru_cache(maxsize=256)(StoredAuth)


async def sign_in(
    url: str,
    settings: Settings,
    show_url: Callable[[str], Awaitable[object]],
    more_scopes: Sequence[str],
    timeout: float,
) -> tuple[str, ...]:
    steps = _SignInSteps(checked_scopes(more_scopes))
    with _in_our_words(timeout):
        auth = _user_auth(url, settings, steps)
        if settings.needs_user:
            file = TokenFile(url)
            file.check_writable()  # Before the user goes to any trouble.
            _discard_if_damaged(file)
            await authorize_in_browser(
                auth, open_url=lambda _: show_url(steps.page), timeout=timeout
            )
        else:
            await auth.get_access_token()
        return (await auth.status()).scopes


async def sign_out(url: str, settings: Settings) -> bool:
    _discard_if_damaged(TokenFile(url))
    with _in_our_words():
        is_revoked = await _user_auth(url, settings).delete_tokens()
    return is_revoked


class _SignInSteps(OAuthSteps):
    """Asks for more scopes, and notes the issuer's page.

    The SDK hands out only a loopback URL that leads there, which is no use on another machine.
    """

    page = ""

    def __init__(self, more_scopes: Sequence[str]) -> None:
        self._more_scopes = more_scopes

    async def select_scopes(self, ctx: StepContext, discovery: Discovery, /) -> list[str]:
        ctx = replace(ctx, additional_scopes=self._more_scopes)
        return await super().select_scopes(ctx, discovery)

    async def start_authorization(self, *args: Any, **params: str | None) -> PendingAuthorization:
        pending = await super().start_authorization(*args, **params)
        self.page = pending.url
        return pending


def _user_auth(url: str, settings: Settings, steps: OAuthSteps | None = None) -> UserAuth:
    url = normal_url(url)
    try:
        app = OAuthApp(
            _CLIENT_NAME,
            store=Store(url),
            client_metadata_url=settings.client_metadata_url,
            server_settings={url: _server_settings(settings)},
            steps=steps,
            http_client_factory=lambda: new_http_client(verify=_ssl_context()),
        )
    except ValueError as error:
        raise OAuthError(f"the auth settings can't be used: {error}") from None
    return app.auth(url, user_id=_USER)


# The SDK makes a client for each request, and loading the certificates is most of its cost.
_ssl_context = cache(httpx2.create_ssl_context)


def _server_settings(settings: Settings) -> ServerSettings:
    client = None
    if settings.client_id and settings.issuer:
        key = settings.private_key
        client = RegisteredClient(
            issuer=settings.issuer,
            client_id=settings.client_id,
            client_secret=settings.client_secret,
            assertion_provider=_assertion_signer(settings.client_id, key) if key else None,
        )
    shared = ServerSettings(client=client, issuer=settings.issuer, resource=settings.resource)
    if not settings.needs_user:
        return replace(shared, grant=client_credentials, scopes=settings.scopes or ())
    return replace(
        shared,
        scopes=settings.scopes,
        redirect_uri=settings.redirect_uri or (_REGISTERED_REDIRECT_URI if client else None),
        allow_fixed_redirect_uri=settings.issuer is not None,
        assume_pkce_support=settings.assume_pkce,
    )


def _assertion_signer(client_id: str, pem: str) -> AssertionProvider:
    """Signs the JWT by which a client with a private key proves who it is (RFC 7523)."""
    try:
        # A variable often holds a key with its line breaks spelled out.
        key = load_pem_private_key(pem.replace("\\n", "\n").encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if isinstance(key, rsa.RSAPrivateKey):
        algorithm = "RS256"
    elif isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in _CURVES:
        algorithm = _CURVES[key.curve.name]
    else:
        raise ValueError("private_key must be an RSA or EC key as PEM text, with no password")

    async def sign(audience: str) -> str:
        now = int(time.time())
        claims = {"iss": client_id, "sub": client_id, "aud": audience, "jti": secrets.token_hex(16)}
        return jwt.encode({**claims, "iat": now, "exp": now + _ASSERTION_SECONDS}, key, algorithm)

    return sign


def _discard_if_damaged(file: TokenFile) -> None:
    try:
        read_tokens(file)
    except DamagedFile:
        file.delete()


@contextmanager
def _in_our_words(timeout: float = 0) -> Iterator[None]:
    try:
        yield
    except OAuthError as error:
        if error.reason == "expired":
            raise SignInError(f"the sign-in was not finished within {timeout:g} s") from None
        raise SignInError(explain(error)) from None
