"""The caller of the current request, read from the SDK's access token."""

from dataclasses import dataclass, field

from mcp.server.auth.middleware.auth_context import get_access_token

from holon.context._claims import Claims, typed_claims

TEST_TOKEN = "test-token"
"""What `as_principal` puts in place of one."""


@dataclass(frozen=True)
class Principal:
    """An authenticated caller. It does not hold the bearer token, so it cannot leak it."""

    issuer: str | None
    """Who vouches for the caller. `None` only if the token verifier reports no `iss` claim."""

    subject: str | None
    """The user, unique within `issuer`. `None` if the token names none."""

    client_id: str = ""
    """The application that the token was issued to. Empty if the token names none."""

    scopes: tuple[str, ...] = ()

    # Kept out of `repr`, which ends up in logs, because claims are personal data.
    claims: Claims = field(default_factory=Claims, hash=False, repr=False)


@dataclass(frozen=True)
class RequestContext:
    """What is known about the request being served."""

    principal: Principal | None
    """The caller, or `None` for an anonymous request."""


def has_real_token() -> bool:
    """Whether a signed-in caller's request is being served, as opposed to a test being run."""
    token = get_access_token()
    return token is not None and token.token != TEST_TOKEN


def get_context() -> RequestContext:
    """The context of the request being served, in a sync or an async handler.

    Over stdio, on a server without a token verifier and outside a request, `principal` is `None`.
    """
    token = get_access_token()
    if token is None:
        return RequestContext(principal=None)
    claims = typed_claims(token.claims or {})
    return RequestContext(
        Principal(
            issuer=claims.get("iss"),
            subject=claims.get("sub") if token.subject is None else token.subject,
            client_id=token.client_id,
            scopes=tuple(token.scopes),
            claims=claims,
        )
    )
