"""Reading a JSON Web Key Set into the public keys that may verify a token."""

from collections.abc import Iterator
from typing import Any

from jwt import PyJWK, PyJWTError

from holon.auth._errors import IssuerError

# By key type and curve. No HMAC: its secret would be the published key, which anyone can sign with.
_ALGORITHMS_BY_KEY = {
    ("RSA", None): ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    ("EC", "P-256"): ("ES256",),
    ("EC", "P-384"): ("ES384",),
    ("EC", "P-521"): ("ES512",),
    ("OKP", "Ed25519"): ("EdDSA",),
    ("OKP", "Ed448"): ("EdDSA",),
}
ALGORITHMS = tuple(dict.fromkeys(name for names in _ALGORITHMS_BY_KEY.values() for name in names))


def signing_keys(document: dict[str, Any]) -> list[PyJWK]:
    """One entry for each public signing key and each algorithm that it may be used with.

    Unusable keys are skipped, so that one of a new kind does not lock everybody out.

    Raises:
        IssuerError: If the document is not a key set.
    """
    entries = document.get("keys")
    if not isinstance(entries, list):
        raise IssuerError('the key set has no "keys" list')
    return [key for entry in entries if isinstance(entry, dict) for key in _uses_of(entry)]


def _uses_of(entry: dict[str, Any]) -> Iterator[PyJWK]:
    # A key published with its private part `d` proves nothing.
    if entry.get("use", "sig") != "sig" or "d" in entry:
        return
    try:
        if "verify" not in entry.get("key_ops", ["verify"]):
            return
        for algorithm in _ALGORITHMS_BY_KEY.get((entry.get("kty", ""), entry.get("crv")), ()):
            if entry.get("alg") in (None, algorithm):
                yield PyJWK(entry, algorithm)
    except (PyJWTError, TypeError, ValueError):
        return
