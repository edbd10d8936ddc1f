from typing import get_type_hints

import pytest

from holon.context import Claims
from holon.testing import as_principal


def seen(**claims):
    with as_principal("alice", claims=claims) as principal:
        return {name: value for name, value in principal.claims.items() if name in claims}


def test_right_types_and_the_issuers_own_claims_arrive_unchanged():
    claims = {"email": "a@example.com", "email_verified": False, "exp": 7, "iat": 6.5}
    claims |= {"aud": ["a"], "address": {"country": "PT", "floor": 3}, "org": {"id": None}}
    assert repr(seen(**claims)) == repr(claims)


@pytest.mark.parametrize(
    "claim",
    [
        {"email": ["a@example.com"]},
        {"email": b"a@example.com"},
        {"email_verified": "false"},
        {"email_verified": 1},
        {"exp": True},
        {"exp": "7"},
        {"aud": ["a", 7]},
        {"amr": "pwd"},
        {"address": "Lisbon"},
    ],
    ids=str,
)
def test_a_claim_of_the_wrong_type_is_left_out(claim):
    assert seen(name="Alice", **claim) == {"name": "Alice"}


def test_no_standard_claim_can_be_null():
    assert seen(**dict.fromkeys(get_type_hints(Claims).keys() - {"iss", "sub"})) == {}


def test_an_address_loses_only_its_wrong_members():
    address = {"country": "PT", "postal_code": 1000}
    assert seen(address=address) == {"address": {"country": "PT"}}
