import pytest

from holon_types.dependency import Command, Endpoint
from holon_types.project.secrets import without_secrets
from support.projects import holon, tool, write
from support.servers import serve
from support.wire import listing, wire_server

URL = "http://127.0.0.1:9/mcp"


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        (
            Endpoint(URL, {"Authorization": "Bearer x"}),
            Endpoint(URL, {"Authorization": "Bearer ${S_AUTHORIZATION}"}),
        ),
        (Endpoint(URL, {"X-Api-Key": "x"}), Endpoint(URL, {"X-Api-Key": "${S_X_API_KEY}"})),
        (Endpoint(f"{URL}?v=2&apiKey=x"), Endpoint(f"{URL}?v=2&apiKey=${{S_APIKEY}}")),
        (Endpoint("http://me:x@127.0.0.1/"), Endpoint("http://me:${S_PASSWORD}@127.0.0.1/")),
        (Endpoint(f"{URL}/{'aB3' * 10}"), Endpoint(f"{URL}/${{S_PATH}}")),
        (
            Command("c", env={"GITHUB_TOKEN": "x"}),
            Command("c", env={"GITHUB_TOKEN": "${S_GITHUB_TOKEN}"}),
        ),
        (Command("c", env={"TOKEN": "${T:-x}"}), Command("c", env={"TOKEN": "${T}"})),
        (Command("c", env={"X": "sk-live-12345678"}), Command("c", env={"X": "${S_X}"})),
        (
            Command("c", ["--token", "x", "--api-key=y"]),
            Command("c", ["--token", "${S_TOKEN}", "--api-key=${S_API_KEY}"]),
        ),
        (
            Command("c", ["-H", "Authorization: Bearer x"]),
            Command("c", ["-H", "Authorization: Bearer ${S_AUTHORIZATION}"]),
        ),
        (Command("c", ["db://me:x@h/d"]), Command("c", ["db://me:${S_PASSWORD}@h/d"])),
    ],
)
def test_a_credential_becomes_a_variable_once(written, stored):
    assert without_secrets(written, "s")[0] == stored
    assert without_secrets(stored, "s") == (stored, {})


@pytest.mark.parametrize(
    "source",
    [
        Endpoint(f"{URL}?version=2", {"X-Team": "blue", "Authorization": "Bearer ${T}"}),
        Command(
            "npx", ["-y", "@scope/server@1.2.3", "--no-auth", "--token-file", "/run/t", "C:\\x"]
        ),
        Command("python", ["--no-auth", "server.py", "--max-tokens", "100"]),
        Command("c", env={"TZ": "UTC", "KEYBOARD": "de", "USE_AUTH": "true", "AUTH_URL": URL}),
    ],
)
def test_everything_else_is_stored_as_written(source):
    assert without_secrets(source, "s") == (source, {})


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        (
            '{"Authorization": "Bearer x", "V": "1"}',
            '{"Authorization": "Bearer ${S_AUTHORIZATION}", "V": "1"}',
        ),
        ('{"apiKey":"a b"}', '{"apiKey":"${S_APIKEY}"}'),
        ("Server=db;Password=x;", "Server=db;Password=${S_PASSWORD};"),
        ("--env=API_KEY=x", "--env=API_KEY=${S_API_KEY}"),
        ("--header=Authorization: Bearer x", "--header=Authorization: Bearer ${S_AUTHORIZATION}"),
        (
            "API_KEY=x run --token y --port 1",
            "API_KEY=${S_API_KEY} run --token ${S_TOKEN} --port 1",
        ),
        ("run ghp_0123456789abc now", "run ${S_SECRET} now"),
        ("${DB:-db://me:x@h/d} ${HOST:-h}", "${DB} ${HOST:-h}"),
        ("a=1 token=x token=y", "a=1 token=${S_TOKEN_2} token=${S_TOKEN}"),
    ],
)
def test_a_credential_inside_a_longer_text(written, stored):
    hidden = without_secrets(Command("c", [written]), "s")[0]
    assert hidden.args == [stored]
    assert without_secrets(hidden, "s") == (hidden, {})


def test_a_written_out_credential_is_used_and_kept_out_of_our_files(tmp_path):
    with serve(
        wire_server(
            listing(tool("one", description="As hunter2hunter2.")),
            needs={"X-Api-Key": "hunter2hunter2"},
        )
    ) as url:
        servers = {"shop": {"url": f"{url}/mcp", "headers": {"X-Api-Key": "hunter2hunter2"}}}
        write(tmp_path, {"mcp.json": {"mcpServers": servers}})
        outcome = holon(tmp_path, "generate", "--mcp-config", "mcp.json", "--strict")
    assert (outcome.status, outcome.err.count("set SHOP_X_API_KEY")) == (0, 1)
    for name in ("holon.lock", "holon/apps/__init__.py"):
        assert b"hunter2" not in (tmp_path / name).read_bytes()
    assert holon(tmp_path, "generate", "--mcp-config", "mcp.json", "--offline").status == 0
