"""The standard claims, and the check that makes their annotations true."""

import copy
from collections.abc import Mapping
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

# Before Python 3.12, pydantic refuses `typing.TypedDict`.
from typing_extensions import TypedDict


class Address(TypedDict, total=False):
    """The OpenID `address` claim."""

    formatted: str
    street_address: str
    locality: str
    region: str
    postal_code: str
    country: str


class Claims(TypedDict, total=False):
    """The standard JWT and OpenID claims. Any of them may be absent.

    The issuer's own claims are here too, unchecked: `claims.get("org_id")` is an `object`.
    """

    iss: str
    sub: str
    aud: str | list[str]
    exp: int | float
    nbf: int | float
    iat: int | float
    jti: str

    auth_time: int | float
    nonce: str
    acr: str
    amr: list[str]
    azp: str
    sid: str
    client_id: str
    scope: str

    name: str
    given_name: str
    family_name: str
    middle_name: str
    nickname: str
    preferred_username: str
    profile: str
    picture: str
    website: str
    email: str
    email_verified: bool
    gender: str
    birthdate: str
    zoneinfo: str
    locale: str
    phone_number: str
    phone_number_verified: bool
    address: Address
    updated_at: int | float


_CLAIMS = TypeAdapter(Claims)


def typed_claims(raw: Mapping[str, Any]) -> Claims:
    """A copy of `raw` without the standard claims that have the wrong type.

    Nothing is converted: an `email_verified` of `"false"` must not become a truthy value.
    """
    claims = copy.deepcopy(dict(raw))
    try:
        _CLAIMS.validate_python(claims, strict=True)
    except ValidationError as error:
        for problem in error.errors():
            match problem["loc"]:
                case ("address", member, *_):
                    claims["address"].pop(member, None)
                case (str(name), *_):
                    claims.pop(name, None)
    return cast(Claims, claims)
