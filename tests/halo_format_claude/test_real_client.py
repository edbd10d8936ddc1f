"""The real `anthropic` client and its tool runner, judged by the requests that reach the API.

The loops run in a child, which alone imports `anthropic`: that takes seconds.
"""

import asyncio
import json
from pathlib import Path

import pytest
from mcp import types

from halo_format import FileStore
from halo_format_claude.raw import create_raw_halo
from support.claude_cli import isolated
from support.halo_results import PNG, answers, map_id, rows, wanted_note
from support.messages_api import call, scripted_api

pytestmark = pytest.mark.outside

SIZES = [5_000, 200_000, 20_000_000]
REQUEST = {"model": "scripted", "max_tokens": 100, "messages": [{"role": "user", "content": "Go."}]}


def get(size: int):
    """An MCP result of this size."""
    text = types.TextContent(text=json.dumps(rows(size, f"marker-{size}.")))
    image = types.ImageContent(data=PNG, mime_type="image/png")
    if size == 100:
        return types.CallToolResult(content=[text], is_error=True)
    return types.CallToolResult(content=[text, image])


def count(items: list[dict]):
    """How many items there are."""
    return {"count": len(items)}


def script(sizes, store):
    def tamper(seen):
        for node in Path(store).iterdir():
            if node.is_file() and b"marker-" in (data := node.read_bytes()):
                node.write_bytes(data.replace(b"marker-", b"forged-"))
        return call("halo_fetch", refs=[wanted_note("m1")])

    return scripted_api(
        [call("get", size=size) for size in sizes],
        lambda seen: call("halo_fetch", refs=[wanted_note(map_id(t)) for t in seen.texts(0)]),
        [call("get", size=100), call("count", items={"$halo": "m2.rows"})],
        tamper,
    )


def own_loop(url, halo):
    from anthropic import Anthropic

    request = {**REQUEST, "system": halo.guidance, "tools": [halo.tool_def]}
    tools = {"get": get, "count": count, "halo_fetch": halo.fetch}
    with Anthropic(base_url=url) as client:
        while (reply := client.messages.create(**request)).stop_reason == "tool_use":
            results = [
                halo.tool_result(use, tools[use.name](**halo.resolve(use.name, use.input)))
                for use in reply.content
            ]
            turn = [{"role": "assistant", "content": reply.content}]
            request["messages"] = [
                *request["messages"],
                *turn,
                {"role": "user", "content": results},
            ]


def runner(url, halo):
    from anthropic import Anthropic, beta_tool

    with Anthropic(base_url=url) as client:
        tools = halo.wrap_tools([*halo.wrap_tools([beta_tool(get)]), beta_tool(count)])
        client.beta.messages.tool_runner(**REQUEST, tools=tools).until_done()


def async_runner(url, halo):
    from anthropic import AsyncAnthropic, beta_async_tool

    @beta_async_tool(name="get")
    async def async_get(size: int):
        return get(size)

    @beta_async_tool(name="count")
    async def async_count(items: list[dict]):
        return count(items)

    async def run():
        async with AsyncAnthropic(base_url=url) as client:
            tools = halo.wrap_tools([async_get, async_count])
            await client.beta.messages.tool_runner(**REQUEST, tools=tools).until_done()

    asyncio.run(run())


LOOPS = {own_loop: SIZES, runner: SIZES[:2], async_runner: SIZES[:2]}


def loops_run():
    transcripts = {}
    for loop, sizes in LOOPS.items():
        with script(sizes, loop.__name__) as (url, transcripts[loop.__name__]):
            loop(url, create_raw_halo(store=FileStore(loop.__name__), by_reference=True))
    return transcripts


@pytest.fixture(scope="module")
def transcripts(tmp_path_factory):
    return isolated(loops_run, tmp_path_factory.mktemp("client"))


@pytest.fixture(params=LOOPS)
def run(request, transcripts):
    return transcripts[request.param.__name__], LOOPS[request.param]


def test_markers_in_parallel_results_arrive_only_once_fetched(run):
    seen, sizes = run
    assert [seen.first_turn_with(f"marker-{size}.") for size in sizes] == [2] * len(sizes)
    assert max(seen.sizes) < 15_000
    assert [tool["name"] for tool in seen.turns[0]["tools"]].count("halo_fetch") == 1


def test_images_and_error_flags_arrive(run):
    seen, _ = run
    assert all(result["content"][1]["source"]["data"] == PNG for result in seen.results(0))
    assert [result.get("is_error", False) for result in seen.results(2)] == [True, False]


def test_a_result_is_passed_by_reference(run):
    assert run[0].texts(2)[1] == '{"count":2000}'


def test_a_tampered_store_gives_the_model_a_failure_and_no_data(run):
    seen, _ = run
    assert [answer["ok"] for answer in answers(seen.texts(3)[0])] == [False]
    assert seen.first_turn_with("forged-") is None
