"""The host without a browser: its policy, its API, its connection and the command's errors."""

import base64
import contextlib
import shlex
import socket
import sys
from functools import partial

import httpx2
import pytest
from mcp import MCPError, types
from mcp.server import MCPServer, Server
from starlette.responses import PlainTextResponse

from holon.view import HostError, check
from holon.view._cli import main
from holon.view._host.catalog import View, read_catalog, read_view
from holon.view._host.connection import connect
from holon.view._host.sandbox import Sandbox, with_probe
from holon.view._host.site import open_site
from support.issuer import local_issuer
from support.servers import free_port, serve
from support.signin import protected_server
from support.view_pages import page, server_of

pytestmark = pytest.mark.anyio

PYTHON = shlex.quote(sys.executable)
PROBE = '<script src="/probe.js"></script>'


def sandbox(**ui):
    return Sandbox.of(View("", "text/html;profile=mcp-app", ui))


def test_the_policy_of_a_view_that_declares_none():
    assert sandbox().header == (
        "default-src 'none'; script-src 'self' 'unsafe-inline' 'report-sample'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data:; media-src 'self' data:; "
        "connect-src 'none'"
    )


def test_each_list_feeds_its_directives():
    csp = {"connectDomains": ["C"], "resourceDomains": ["R"], "frameDomains": ["F"]}
    found = sandbox(
        csp=csp | {"baseUriDomains": ["B"]}, permissions={"clipboardWrite": {}, "x": {}}
    )
    assert found.header == (
        "default-src 'none'; script-src 'self' 'unsafe-inline' R 'report-sample'; "
        "style-src 'self' 'unsafe-inline' R; img-src 'self' data: R; media-src 'self' data: R; "
        "connect-src 'self' C; font-src 'self' R; frame-src F; object-src 'none'; base-uri B"
    )
    assert (found.allow, found.problems) == ("clipboard-write", [])


@pytest.mark.parametrize(
    "entries",
    [
        ["'unsafe-eval'"],
        ["a; script-src *"],
        ["a,b"],
        ["a\r\nX: y"],
        ["é"],
        [None],
        "https://a.test",
    ],
)
def test_an_entry_that_would_change_the_policy_is_dropped_and_reported(entries):
    found = sandbox(csp={"resourceDomains": entries})
    assert found.header == sandbox(csp={}).header
    assert "resource_domains holds" in found.problems[0].message


@pytest.mark.parametrize("start", ["", "<!DOCTYPE html>", "\ufeff<!-- <p> -->\n<!doctype html>"])
def test_the_probe_comes_first_but_for_the_doctype(start):
    assert with_probe(f"{start}<html>") == f"{start}{PROBE}<html>"


@contextlib.asynccontextmanager
async def api_of(server):
    async with connect(server, {}, 60) as connection, open_site(connection) as site:
        headers = {"Authorization": f"Bearer {site.url().partition('#')[2]}"}
        async with httpx2.AsyncClient(
            base_url=site.origin, headers=headers, trust_env=False, timeout=60
        ) as http:
            yield site, http


async def test_only_the_hosts_page_can_use_its_api():
    server, calls = server_of({"a": page()}), []
    server.add_tool(lambda: calls.append(1), name="count")
    body = {"name": "count", "arguments": {}}
    async with api_of(server) as (site, http):
        for headers in [
            {"Authorization": ""},
            {"Authorization": "Bearer wrong"},
            {"Origin": site.view_origin},
            {"Origin": "null"},
            {"Host": "rebound.test"},
        ]:
            assert (await http.post("/api/call", json=body, headers=headers)).status_code == 403
        assert (await http.post(f"{site.view_origin}/api/call", json=body)).status_code == 404
        assert "access-control-allow-origin" not in (await http.options("/api/call")).headers
        assert calls == []
        await http.post("/api/call", json=body, headers={"Origin": site.origin})
        assert calls == [1]

        front = await http.get("/")
        assert "frame-ancestors 'none'" in front.headers["content-security-policy"]
        assert site.url().partition("#")[2] not in front.text
        assert (await http.get("/", headers={"Host": "rebound.test"})).status_code == 404
        assert (await http.get("/..%5Csite.py")).status_code == 404
        for malformed in (b"{", b"[]", b'{"x": 1}'):
            assert (await http.post("/api/call", content=malformed)).json()["error"][
                "code"
            ] == -32602


async def test_a_view_may_ask_only_what_a_host_allows():
    server = server_of({"a": page()})
    server.add_tool(lambda: "secret", name="hidden", meta={"ui": {"visibility": ["model"]}})
    async with api_of(server) as (_, http):

        async def relay(method, **params):
            return (await http.post("/api/relay", json={"method": method, "params": params})).json()

        assert (await relay("tools/call", name="a"))["result"]["content"][0]["text"] == "shown"
        assert "not visible" in (await relay("tools/call", name="hidden"))["error"]["message"]
        assert [tool["name"] for tool in (await relay("tools/list"))["result"]["tools"]] == ["a"]
        assert (await relay("resources/read", uri="ui://a"))["result"]["contents"][0]["text"]
        assert (await relay("resources/list"))["result"]["resources"][0]["uri"] == "ui://a"
        assert (await relay("logging/setLevel"))["error"]["code"] == -32601


async def test_other_servers_ways_of_declaring_a_view_are_read():
    tool = types.Tool(
        name="old", input_schema={"type": "object"}, _meta={"ui/resourceUri": "ui://a"}
    )
    entry = types.Resource(uri="ui://a", name="a", _meta={"ui": {"prefersBorder": True}})
    blob = types.BlobResourceContents(uri="ui://a", blob=base64.b64encode("é".encode()).decode())

    def giving(result):
        async def handler(ctx, params):
            return result

        return handler

    server = Server(
        "other",
        on_list_tools=giving(types.ListToolsResult(tools=[tool], next_cursor="")),
        on_list_resources=giving(types.ListResourcesResult(resources=[entry])),
        on_read_resource=giving(types.ReadResourceResult(contents=[blob])),
    )
    async with connect(server, {}, 60) as connection:
        assert [tool.view for tool in (await read_catalog(connection)).tools] == ["ui://a"]
        view = await read_view(connection, "ui://a")
    assert (view.html, view.ui) == ("é", {"prefersBorder": True})
    assert [problem.target for problem in Sandbox.of(view).problems] == ["mimeType"]


async def test_the_connection_outlives_a_restart_and_carries_a_large_view():
    port, large = free_port(), "x" * 2_000_000
    async with connect(f"http://127.0.0.1:{port}/mcp", {}, 60) as connection:
        for html in ("first", large):
            with pytest.raises(HostError, match="cannot reach"):
                await read_view(connection, "ui://a")
            with serve(server_of({"a": html}).streamable_http_app(), port):
                assert (await read_view(connection, "ui://a")).html == html


@pytest.fixture
def error_of(capsys):
    """The one line with which a command fails."""

    def run(*argv):
        assert main(argv) == 2
        out, err = capsys.readouterr()
        [line] = err.splitlines()
        assert out == ""
        return line.removeprefix("holon-view: ")

    return run


@pytest.fixture(scope="module")
def protected():
    """The URL of a server with a view, which wants the token `good`."""
    app = server_of({"a": page()}).streamable_http_app()

    async def guard(scope, receive, send):
        is_open = scope["type"] != "http" or (b"authorization", b"Bearer good") in scope["headers"]
        await (app if is_open else PlainTextResponse("no", 401))(scope, receive, send)

    with serve(guard) as url:
        yield f"{url}/mcp"


GOOD = ("-H", "Authorization: Bearer good")


@pytest.mark.parametrize("command", ["preview", "check"])
def test_a_server_that_cannot_be_used_gives_one_line(error_of, protected, command):
    down = f"127.0.0.1:{free_port()}/mcp"
    line = error_of(command, f"http://me:secret@{down}?key=secret")
    assert line.startswith(f"cannot reach http://{down} (") and "secret" not in line

    assert error_of(command, protected) == (
        f"{protected} wants a token (HTTP 401): pass --header 'Authorization: Bearer TOKEN'"
    )
    assert "refused the token" in error_of(command, protected, "-H", "Authorization: Bearer bad")
    assert "HTTP 404: is that the MCP endpoint?" in error_of(command, f"{protected}x", *GOOD)
    with serve(MCPServer("plain", log_level=None).streamable_http_app()) as url:
        assert "/mcp has no views" in error_of(command, f"{url}/mcp")


def test_a_token_that_the_server_repeats_is_not_shown(error_of):
    async def list_tools(ctx, params):
        request = ctx.request
        raise MCPError(-32000, f"bad {request.headers['authorization']} in ?{request.url.query}")

    with serve(Server("echo", on_list_tools=list_tools).streamable_http_app()) as url:
        line = error_of(
            "check", f"{url}/mcp?key=dummy-key", "-H", "Authorization: Bearer dummy-token"
        )
        assert line.endswith("cannot list its tools: bad Bearer *** in ?key=***")
        for token in ("dummy-token\n", "dummy-token\nrest"):
            with pytest.raises(HostError) as failure:
                check(f"{url}/mcp", headers={"Authorization": f"Bearer {token}"})
            assert "dummy-token" not in str(failure.value)
    assert "dummy" not in error_of("check", "htp://me:dummy@127.0.0.1/mcp?key=dummy")


@pytest.fixture(scope="module")
def issuer():
    with local_issuer() as issuer, protected_server(issuer) as issuer.audience:
        yield issuer


async def test_a_missing_scope_is_named(issuer):
    headers = {"Authorization": f"Bearer {issuer.token(scope='read')}"}
    async with connect(issuer.audience, headers, 60) as connection:
        with pytest.raises(
            HostError, match=r"wants a token with the scopes read refund \(HTTP 403"
        ):
            await connection.ask(lambda client: client.call_tool("refund"))


def test_the_preview_signs_in_if_it_is_asked_to(issuer, error_of, capsys, monkeypatch):
    def last_line(*options):
        assert main(["preview", issuer.audience, "--sign-in", *options]) == 2
        return capsys.readouterr().err.splitlines()[-1]

    assert error_of("preview", issuer.audience).endswith("or preview it with --sign-in")
    visit = partial(httpx2.get, follow_redirects=True, trust_env=False, verify=False, timeout=60)
    monkeypatch.setattr("webbrowser.open", visit)
    assert "has no views" in last_line()  # Only a caller who is signed in can learn that.
    monkeypatch.setattr(issuer, "user", None)
    assert f"cannot sign in to {issuer.audience}: " in last_line()


@pytest.mark.parametrize(
    ("server", "words"),
    [
        ("server.py", "'server.py' is no server: write a URL"),
        ("stdio:", "is no server"),
        ("stdio:a 'b", "is no server"),
        ("http://127.0.0.1:port/", "is no server"),
        ("stdio:no-such-program", "cannot start stdio:no-such-program: "),
        (f"stdio:{PYTHON} -c 'import no_such'", "ended: ModuleNotFoundError: No module named"),
        (f"stdio:{PYTHON} -c \"exit(chr(27) + '[2J')\"", r"ended: \x1b[2J"),
    ],
)
def test_a_server_that_does_not_start_gives_one_line(error_of, server, words):
    assert words in error_of("check", server)


def test_a_server_that_never_answers_gives_one_line(error_of):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/mcp"
        assert error_of("check", url, "--timeout", "0.2") == f"{url} did not answer within 0.2 s"
    mute = f"stdio:{PYTHON} -c 'import sys; sys.stdin.read()'"
    assert error_of("check", mute, "--timeout", "0.2").endswith("did not answer within 0.2 s")


def test_a_port_in_use_or_an_unknown_tool_gives_one_line(error_of, protected):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"cannot listen on port {port}" in error_of(
            "preview", protected, *GOOD, "--port", port
        )
    assert error_of("check", protected, *GOOD, "--tool", "b") == (
        "no tool with a view is named 'b'; the server has: a"
    )


@pytest.mark.outside
def test_a_missing_browser_gives_one_line(error_of, protected, monkeypatch, tmp_path):
    command = ("check", protected, *GOOD)
    assert error_of(*command, "--browser", "no-such") == "there is no browser at no-such"
    assert "did not start as Chromium" in error_of(*command, "--browser", sys.executable)
    monkeypatch.setattr("holon.view._host.browser._INSTALLED", ["no-such"])
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    assert error_of(*command).startswith("no Chromium, Chrome or Edge was found")


def test_a_missing_extra_gives_one_line(error_of, protected, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright.async_api", None)
    assert (
        error_of("check", protected, *GOOD)
        == "check needs Playwright: install holon-view[check], from where you installed Holon"
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--arguments", "a", "[]"], "the arguments of a must be a JSON object"),
        (["--arguments", "a", '{"x": NaN}'], "must be a JSON object"),
        (["-H", "Bearer good"], "write it as 'Name: value'"),
        (["--width", "0"], "width must be"),
        (["--headers=dummy"], "unknown option --headers\n"),
        (["-H", "Authorization:", "Bearer", "dummy"], "or a header that has spaces\n"),
    ],
)
def test_a_wrong_option_is_named(capsys, options, words):
    with pytest.raises(SystemExit, match="2"):
        main(["check", "stdio:x", *options])
    assert words in capsys.readouterr().err


def test_the_function_refuses_what_is_no_server():
    with pytest.raises(TypeError, match="server must be a URL"):
        check(len)
    with pytest.raises(TypeError, match=r"tools=\['a'\]"):
        check("stdio:x", tools="a")
