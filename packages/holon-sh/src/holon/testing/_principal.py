"""Running a handler as a chosen caller, with no issuer and no HTTP."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken

from holon.client._sdk import user_variable
from holon.context import Principal, get_context
from holon.context._principal import TEST_TOKEN


@contextmanager
def as_principal(
    subject: str | Principal | None,
    *,
    issuer: str | None = None,
    client_id: str | None = None,
    scopes: Iterable[str] | None = None,
    claims: Mapping[str, object] | None = None,
) -> Iterator[Principal | None]:
    """Make `subject` the caller inside the block, and yield the principal that handlers see.

    It holds for handlers called directly and through the SDK's in-process `Client`.

    Args:
        subject: A user's id, a whole `Principal`, or `None` for an anonymous caller.
        issuer: Defaults to the `iss` claim, then to `https://issuer.test`.
        client_id: Defaults to `test-client`.
        scopes: The scopes granted; none by default.
        claims: Claims besides `iss` and `sub`, such as `email`.

    Raises:
        TypeError: If `scopes` is one string, or details come with a `Principal` or `None`.
    """
    if isinstance(scopes, str):
        raise TypeError(f"scopes must be a list: write scopes={scopes.split()!r}")
    if isinstance(subject, str):
        claims = claims or {}
        user = _user(
            issuer or str(claims.get("iss", "https://issuer.test")),
            subject,
            "test-client" if client_id is None else client_id,
            scopes or (),
            claims,
        )
    elif any(detail is not None for detail in (issuer, client_id, scopes, claims)):
        raise TypeError(f"issuer, client_id, scopes and claims go with a user's id, not {subject}")
    elif subject is None:
        user = None
    else:
        user = _user(
            subject.issuer, subject.subject, subject.client_id, subject.scopes, subject.claims
        )

    previous = user_variable.set(user)
    try:
        yield get_context().principal
    finally:
        user_variable.reset(previous)


def _user(
    issuer: str | None,
    subject: str | None,
    client_id: str,
    scopes: Iterable[str],
    claims: Mapping[str, object],
) -> AuthenticatedUser:
    identity = {"iss": issuer, "sub": subject}
    token = AccessToken(
        token=TEST_TOKEN,
        client_id=client_id,
        scopes=list(scopes),
        subject=subject,
        claims={**claims, **{name: value for name, value in identity.items() if value is not None}},
    )
    return AuthenticatedUser(token)
