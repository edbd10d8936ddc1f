"""The client for the conformance suite's `auth/*` scenarios: a program, and a user beside it.

The program lists tools and calls one. When its error says to run `holon login`, the user does.
"""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

import httpx2

from holon.client import Forbidden, Unauthorized, connect
from holon.client.generated import AppSpec, Catalog, create_apps
from support.signin import sign_in

PATIENCE = 3


def settings_for(url, scenario, given):
    if scenario == "auth/basic-cimd":
        return {"client_metadata_url": "https://conformance-test.local/client-metadata.json"}
    if "client_id" not in given:
        return "oauth"
    auth = {
        "client_id": given["client_id"],
        "client_secret": given.get("client_secret"),
        "private_key": given.get("private_key_pem"),
        "issuer": given.get("issuer") or listed_issuer(url),
    }
    return auth | ({"grant": "client_credentials"} if "client-credentials" in scenario else {})


def listed_issuer(url):
    """Whoever registered a client knows where. Some scenarios leave that out."""
    metadata = httpx2.get(url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp"))
    return metadata.json()["authorization_servers"][0]


async def program(binding):
    await connect(binding)
    catalog = Catalog(call_style="mapping", root=Path(), apps=[AppSpec("server", "server")])
    await create_apps(catalog, {"server": binding}).server.call_tool("test-tool", {})


async def main(url, auth):
    for _ in range(PATIENCE):
        try:
            return await program({"endpoint": url, "auth": auth})
        except (Unauthorized, Forbidden) as error:
            if "run `holon login" not in str(error):
                raise
            await sign_in(url, auth, more_scopes=re.findall(r"--scope ([^\s`]+)", str(error)))
    await program({"endpoint": url, "auth": auth})


if __name__ == "__main__":
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    chosen = settings_for(sys.argv[-1], os.environ["MCP_CONFORMANCE_SCENARIO"], context)
    asyncio.run(main(sys.argv[-1], chosen))
