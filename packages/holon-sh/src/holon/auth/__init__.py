"""Checking who is calling: bearer JWTs from any OpenID issuer, and scopes for single tools."""

from holon.auth._errors import AccessDenied
from holon.auth._protect import protect
from holon.auth._scopes import require_scopes
from holon.auth._verifier import JWTVerifier

__all__ = ["AccessDenied", "JWTVerifier", "protect", "require_scopes"]
