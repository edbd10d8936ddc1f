"""An OpenID issuer on loopback, whose keys and failures a test controls."""

import contextlib
import functools
import threading
import time
from urllib.parse import parse_qs, urlencode

import anyio.to_thread
import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from support.servers import serve

AUDIENCE = "https://orders.test/mcp"
DISCOVERY = "/.well-known/openid-configuration"


@functools.cache
def private_key(name, algorithm="RS256"):
    if algorithm == "EdDSA":
        return ed25519.Ed25519PrivateKey.generate()
    if algorithm == "ES256":
        return ec.generate_private_key(ec.SECP256R1())
    return rsa.generate_private_key(65537, 1024 if name == "short" else 2048)


def jwk(name, algorithm="RS256", **members):
    public_key = private_key(name, algorithm).public_key()
    described = jwt.get_algorithm_by_name(algorithm).to_jwk(public_key, as_dict=True)
    return described | {"kid": name} | members


class LocalIssuer:
    """An ASGI app. It grants a client whatever scopes it asks for."""

    url = None

    def __init__(self):
        self.may_answer = threading.Event()
        self.was_asked = threading.Event()
        self.reset()

    def reset(self):
        self.keys = [jwk("first")]
        self.responses = {}
        """Replaces the answer at a path."""
        self.is_down = False
        self.requests = []
        self.audience = AUDIENCE
        self.was_asked.clear()
        self.may_answer.set()

    def claims(self, **changes):
        """A valid token's claims; `None` leaves one out."""
        claims = {"iss": self.url, "aud": self.audience, "sub": "alice", "client_id": "shop"}
        claims |= {"exp": int(time.time()) + 3600, **changes}
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, key="first", algorithm="RS256", header=None, **changes):
        header = {"kid": key} if header is None else header
        return jwt.encode(self.claims(**changes), private_key(key, algorithm), algorithm, header)

    def metadata(self, **changes):
        return {
            "issuer": self.url,
            "jwks_uri": f"{self.url}/keys",
            "token_endpoint": f"{self.url}/token",
            "authorization_endpoint": f"{self.url}/authorize",
            "registration_endpoint": f"{self.url}/register",
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
            **changes,
        }

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            self.requests.append(scope["path"])
            self.was_asked.set()
            await anyio.to_thread.run_sync(self.may_answer.wait)
            response = await self._respond(Request(scope, receive))
            await response(scope, receive, send)

    async def _respond(self, request):
        path = request.url.path
        if self.is_down:
            return Response(status_code=503)
        if path in self.responses:
            return self.responses[path]
        if path == DISCOVERY:
            return JSONResponse(self.metadata())
        if path == "/keys":
            return JSONResponse({"keys": self.keys})
        if path == "/register":
            return JSONResponse(await request.json() | {"client_id": "shop"}, 201)
        if path == "/authorize":
            asked = request.query_params
            answer = urlencode({"code": asked["scope"], "state": asked["state"]})
            return RedirectResponse(f"{asked['redirect_uri']}?{answer}")
        if path == "/token":
            [scope] = parse_qs((await request.body()).decode())["code"]
            return JSONResponse({"access_token": self.token(scope=scope), "token_type": "Bearer"})
        return Response(status_code=404)


@contextlib.contextmanager
def local_issuer():
    issuer = LocalIssuer()
    with serve(issuer) as issuer.url:
        try:
            yield issuer
        finally:
            issuer.may_answer.set()


def call_over_http(client, url, tool, token=None, headers=()):
    """One `tools/call` through a sync or async httpx2 client, so that a test sees its status."""
    version = "2026-07-28"
    meta = {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": tool, "arguments": {}, "_meta": meta}
    return client.post(
        url,
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        headers={
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": version,
            "Mcp-Method": "tools/call",
            "Mcp-Name": tool,
            **({} if token is None else {"Authorization": f"Bearer {token}"}),
            **dict(headers),
        },
    )
