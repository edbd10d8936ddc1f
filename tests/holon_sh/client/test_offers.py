"""Roots and sampling."""

import asyncio
import contextvars

import pytest
from mcp import MCPError
from mcp.types import CreateMessageResult, TextContent
from starlette.responses import Response

from holon.client import BindingError, connect, connect_sync
from holon.testing import fake
from support import writer as writer_module
from support.servers import free_port, listening, serve
from support.warm import warm_python
from support.writer import make_server

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def origin():
    def as_2025(app):
        async def refusing(scope, receive, send):
            is_2026 = b"mcp-method" in dict(scope.get("headers", ()))
            await (Response(status_code=400) if is_2026 else app)(scope, receive, send)

        return refusing

    port = free_port()
    with (
        serve(make_server().streamable_http_app()) as new,
        serve(as_2025(make_server().streamable_http_app())) as old,
        listening([warm_python(), writer_module.__file__, port], port),
    ):
        yield {"2026": f"{new}/mcp", "2025": f"{old}/mcp", "sse": f"http://127.0.0.1:{port}/sse"}


@pytest.fixture(params=["2026", "2025", "sse", "in process"])
def writer(request, origin):
    return origin.get(request.param) or make_server()


def shout(params):
    return params.messages[0].content.text.upper()


async def test_each_binding_has_its_own_roots(writer, tmp_path):
    for roots in ([tmp_path / "a b"], ["file:///srv", tmp_path], []):
        app = await connect(writer, roots=roots)
        wanted = [root if isinstance(root, str) else root.as_uri() for root in roots]
        assert await app.tools.folders() == {"result": wanted}


async def test_concurrent_calls_each_get_their_sample(writer):
    app = await connect(writer, sampling=shout)
    outputs = await asyncio.gather(*(app.tools.write(topic=topic) for topic in "abc"))
    assert [output["result"] for output in outputs] == list("ABC")


def test_sampling_sees_the_callers_context_and_its_error_is_the_calls(writer):
    word = contextvars.ContextVar("word")

    async def sample(params):
        return CreateMessageResult(
            role="assistant", content=TextContent(text=word.get()), model="m"
        )

    app = connect_sync(writer, sampling=sample)
    with pytest.raises(LookupError):
        app.tools.write(topic="a")
    word.set("mine")
    assert app.tools.write(topic="a") == {"result": "mine"}


async def test_what_is_not_offered_is_named(writer):
    with pytest.raises(MCPError, match="binding `sampling`"):
        await (await connect(writer)).tools.write(topic="a")


async def test_a_fake_server_is_offered_the_same(origin):
    app = await connect(origin["2026"], sampling=shout)
    with fake(app, make_server()):
        assert await app.tools.write(topic="a") == {"result": "A"}


@pytest.mark.parametrize("keys", [{"roots": "/srv"}, {"roots": ["https://a"]}, {"sampling": "m"}])
async def test_a_wrong_value_names_its_key(keys):
    with pytest.raises(BindingError, match=next(iter(keys))):
        await connect(make_server(), **keys)
