"""A proxy signs in when its server asks, at an issuer on loopback."""

import os
import shutil
import stat
import subprocess

import pytest
from starlette.responses import JSONResponse, Response

from support.data import ROOT
from support.halo_wire import HANDSHAKE, MODERN, WireServer, host_of, text_of, warm_halo
from support.issuer import local_issuer
from support.programs import clean_environment
from support.servers import free_port, serve
from support.signin import BROWSER, new_server

# Browsers print, and what they print must not reach the host.
NOISY_BROWSER = BROWSER.replace("import sys,", "print(1); import sys,")


@pytest.fixture
def protected():
    server = WireServer()
    with local_issuer() as issuer, serve(server) as origin:
        issuer.audience = url = f"{origin}/mcp"

        def guard(request, message):
            if request.url.path == "/about":
                return JSONResponse({"resource": url, "authorization_servers": [issuer.url]})
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            if token not in issuer.issued or token in issuer.revoked:
                challenge = f'Bearer resource_metadata="{origin}/about", scope="read"'
                return Response(status_code=401, headers={"WWW-Authenticate": challenge})

        server.respond = guard
        yield issuer, url


def halo(home, *words):
    command, environment = [*warm_halo(), *words], clean_environment(home, BROWSER=BROWSER)
    return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")


def test_one_sign_in_serves_every_call_and_later_proxies_and_is_refreshed(protected, tmp_path):
    issuer, url = protected
    with host_of(tmp_path, "proxy", url, BROWSER=NOISY_BROWSER) as host:
        # A client's probe gives up while the user is in the browser, and it shakes hands instead.
        issuer.may_answer.clear()
        host.tell("server/discover", "probe", _meta=MODERN)
        issuer.was_asked.wait()
        host.tell("notifications/cancelled", requestId="probe")
        host.tell("initialize", "hello", **HANDSHAKE)
        issuer.may_answer.set()
        assert host.read()["result"]["protocolVersion"]
        assert host.call("get")["result"] == {}
        output, errors = host.process.communicate()
    assert output == b"" and issuer.requests.count("/authorize") == 1
    assert not any(token.encode() in errors for token in issuer.issued)

    with host_of(tmp_path, "proxy", url, BROWSER="false") as host:
        assert "result" in host.shake_hands()
        issuer.revoked.append(issuer.issued[0])
        assert host.call("get")["result"] == {}
    assert issuer.grants == ["authorization_code", "refresh_token"]

    [file] = tmp_path.rglob("tokens-v1/*")
    modes = [stat.S_IMODE(each.stat().st_mode) for each in (file, file.parent)]
    assert modes == [0o600, 0o700] or os.name == "nt"


def test_a_refusal_fails_the_request_and_login_and_logout_work_beside_the_proxy(
    protected, tmp_path
):
    issuer, url = protected
    issuer.user = None
    with host_of(tmp_path, "proxy", url, BROWSER=BROWSER) as host:
        assert "signing in failed" in host.ask("initialize", **HANDSHAKE)["error"]["message"]
        issuer.user = "alice"
        assert halo(tmp_path, "login", url).stdout == "Signed in.\n"
        assert "result" in host.shake_hands()
    assert issuer.requests.count("/authorize") == 2
    assert halo(tmp_path, "logout", url).stdout == "Signed out.\n"
    assert issuer.issued[-1] in issuer.revoked
    assert not any(issuer.issued[-1].encode() in f.read_bytes() for f in tmp_path.rglob("oauth*"))


def test_a_server_that_has_only_sse_gets_the_token_on_its_stream_and_its_posts(tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/sse"
    with local_issuer() as issuer, serve(new_server(issuer, url).sse_app(), port):
        issuer.audience = url
        with host_of(tmp_path, "proxy", url, BROWSER=BROWSER) as host:
            host.shake_hands()
            assert text_of(host.call("whoami")) == "alice"


def test_a_given_credential_is_never_replaced_by_a_sign_in(protected, tmp_path):
    issuer, url = protected
    with host_of(tmp_path, "proxy", "--header", "authorization: Bearer old", url) as host:
        assert "refuses the credentials" in host.ask("initialize")["error"]["message"]
    assert issuer.requests == []


def test_stored_tokens_of_version_1_are_still_sent(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/formats/halo-tokens-v1", tmp_path / "halo" / "tokens-v1")
    server = WireServer()
    with serve(server) as stand_in:
        variables = {"XDG_DATA_HOME": str(tmp_path), "HTTP_PROXY": stand_in}
        with host_of(tmp_path, "proxy", "http://127.0.0.1:1/mcp", **variables) as host:
            assert "result" in host.ask("initialize")
    assert server.seen[0][1]["Authorization"] == "Bearer dummy-access-token"
