import dataclasses
import datetime
import json
import re
from pathlib import Path

import pydantic
import pytest
from mcp import types

import halo_format_claude
from halo_format import HaloSession, RedisStore, StoreError
from halo_format_claude.raw import create_raw_halo
from support.halo_results import PNG, FullDisk, log, map_id, rows
from support.redis_servers import redis_server

DATA = rows(9_000)
USE = {"id": "toolu_1", "name": "get", "input": {}}
IMAGE = types.ImageContent(data=PNG, mime_type="image/png")
IMAGE_BLOCK = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": PNG},
}


class Page(pydantic.BaseModel):
    rows: list[dict]


@dataclasses.dataclass
class Stamp:
    day: datetime.date


def result(*blocks, **fields):
    content = [types.TextContent(text=b) if isinstance(b, str) else b for b in blocks]
    return types.CallToolResult(content=content, **fields)


@pytest.fixture
def halo():
    return create_raw_halo()


@pytest.mark.parametrize(
    "value",
    [
        DATA,
        json.dumps(DATA, indent=2),
        Page(**DATA),
        result(json.dumps(DATA)),
        result(json.dumps(DATA), structured_content=DATA),
        result(structured_content=DATA),
        {"content": [{"type": "text", "text": json.dumps(DATA)}], "isError": False},
        [types.TextContent(text=json.dumps(DATA))],
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_form_of_a_large_result_gives_the_same_map(halo, value):
    assert halo.encode_result("get", {}, value) == halo.session.shape_map("m1")
    assert halo.session.value("m1") == DATA


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"city": "東京", "n": 2**64}, '{"city":"東京","n":18446744073709551616}'),
        ([], "[]"),
        (None, "null"),
        ("plain", '"plain"'),
        ('{"a": 1.10}', '{"a": 1.10}'),
        (Stamp(datetime.date(2026, 1, 2)), '{"day":"2026-01-02"}'),
        (result('{"a": 1}', structured_content={"a": 1}), '{"a": 1}'),
        (result("no", is_error=True), '{"isError":true,"content":[{"type":"text","text":"no"}]}'),
        ([{"type": "text", "text": "a"}], '[{"type":"text","text":"a"}]'),
        ({"a": ValueError("odd")}, '{"a": "odd"}'),
    ],
)
def test_a_small_result_is_json_text(halo, value, expected):
    assert halo.encode_result("get", {}, value) == expected
    assert halo.session.maps() == []


def test_a_string_keeps_what_stands_beside_the_text(halo, caplog):
    value = result(json.dumps(DATA), IMAGE, structured_content={"page": 1}, is_error=True)
    shown = halo.encode_result("get", {}, value)
    assert shown.startswith(halo.session.shape_map("m1"))
    assert json.loads(shown.splitlines()[-1]) == {
        "isError": True,
        "structuredContent": {"page": 1},
        "content": [{"type": "image", "data": PNG, "mimeType": "image/png"}],
    }
    assert "use tool_result" in caplog.text


def test_sibling_fields_of_a_dict_are_kept(halo):
    value = {"content": [{"type": "text", "text": log(9_000)}], "next_cursor": "abc"}
    assert halo.session.value(map_id(halo.encode_result("get", {}, value))) == value
    value["content"].append(IMAGE_BLOCK)
    _, image, siblings = halo.tool_result(USE, value)["content"]
    assert (image, siblings["text"]) == (IMAGE_BLOCK, '{"next_cursor":"abc"}')


def test_a_tool_result_carries_every_kind_of_block(halo):
    pdf = types.BlobResourceContents(uri="x://a", blob="JVBERg==", mime_type="application/pdf")
    long = types.TextResourceContents(uri="x://b", text=log(9_000))
    value = result(
        json.dumps(DATA),
        IMAGE,
        types.EmbeddedResource(resource=pdf),
        types.EmbeddedResource(resource=long),
        types.AudioContent(data="UklGRg==", mime_type="audio/wav"),
        "",
        is_error=True,
        meta={"for": "the host"},
    )
    block = halo.tool_result(USE, value)
    shown, image, document, resource, audio = block.pop("content")
    assert block == {"type": "tool_result", "tool_use_id": "toolu_1", "is_error": True}
    assert halo.session.value(map_id(shown["text"])) == DATA
    assert image == IMAGE_BLOCK
    assert (document["type"], document["source"]["data"]) == ("document", "JVBERg==")
    assert halo.session.value(f"{map_id(resource['text'])}.resource.text") == long.text
    assert json.loads(audio["text"])["data"] == "UklGRg=="


def test_a_tool_result_sends_small_text_as_it_is(halo):
    assert halo.tool_result(USE, 'a "b"')["content"] == 'a "b"'
    assert halo.tool_result(USE, "cut \ud83d")["content"] == "cut \\ud83d"


def test_a_fetch_reply_is_never_encoded(halo):
    halo.encode_result("get", {}, DATA)
    reply = halo.fetch(["m1.rows[:80]"])
    assert len(reply) > 2048 and halo.encode_result("halo_fetch", {}, reply) == reply


def test_a_full_disk_gives_the_original_result():
    halo = create_raw_halo(store=FullDisk())
    assert json.loads(halo.encode_result("get", {}, DATA)) == DATA
    blocks = halo.tool_result(USE, result(log(9_000), IMAGE))["content"]
    assert blocks == [{"type": "text", "text": log(9_000)}, IMAGE_BLOCK]


def test_redis_killed_in_mid_ingest_gives_the_original_result(tmp_path, caplog):
    durable = ("--appendonly", "yes", "--appendfsync", "always")
    large = rows(1_000_000)

    class DyingNodes(dict):
        """Kills the server once it has been told of the ingest, as the nodes are being sent."""

        def items(self):
            server.kill()
            return super().items()

    class Store(RedisStore):
        def add_map(self, session, name, record, nodes, entry):
            nodes = DyingNodes(nodes) if len(nodes) > 20 else nodes
            return super().add_map(session, name, record, nodes, entry)

    with redis_server(tmp_path, *durable) as server, Store(server.url) as store:
        halo = create_raw_halo(store=store, name="chat")
        assert map_id(halo.encode_result("get", {}, DATA)) == "m1"
        assert json.loads(halo.encode_result("get", {}, large)) == large
        assert StoreError.__name__ in caplog.text
        assert json.loads(halo.fetch(["m1"]))["m1"]["error"] == "StoreError"
    with redis_server(tmp_path, *durable) as server, RedisStore(server.url) as store:
        assert [info.id for info in HaloSession(store, name="chat").maps()] == ["m1"]


@pytest.mark.parametrize("by_reference", [False, True])
def test_the_tool_and_guidance_are_constant_and_short(by_reference):
    one, other = (create_raw_halo(by_reference=by_reference) for _ in range(2))
    one.encode_result("get", {}, DATA)
    one.tool_def["input_schema"]["properties"].clear()
    assert (one.tool_def, one.guidance) == (other.tool_def, other.guidance)
    assert len(json.dumps(one.tool_def).encode() + one.guidance.encode()) < 2000
    assert ("$halo" in one.tool_def["description"]) == by_reference


def taught_refs():
    skill = next(Path(halo_format_claude.__file__).parent.rglob("SKILL.md")).read_text("utf-8")
    for line in skill.splitlines():
        if line.startswith("| "):
            spans = (span for _, span in re.findall(r"(`+)(.+?)\1(?!`)", line))
            yield from (span for span in spans if re.search(r"\bm\d", span))
    for line in create_raw_halo().tool_def["description"].splitlines():
        if line.startswith("- "):
            yield line.partition(": ")[2]


@pytest.mark.parametrize("refs", list(taught_refs()))
def test_every_ref_that_the_model_is_taught_works(refs):
    row = {"id": "A7", "name": "Ann", "status": "open", "total": 101, "city": "Oslo"}
    data = {"total": 1, "odd key": 1, "rows": [row] * 121, "versions": {"5.4.2": 1}}
    session = HaloSession()
    table = "id,total\n" + "A7,101\n" * 200
    if refs.startswith("lines(m1"):
        refs, data = refs.replace("m1.body", "m3"), table
    for value in (data, log(9_000), json.dumps({"id": 1, "rows": [row]}), table, data):
        session.ingest("t", {}, value, parse=False)
    assert [answer for answer in session.fetch(refs).values() if not answer["ok"]] == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"threshold": -1}, "threshold"), ({"session": HaloSession(), "name": "a"}, "either session")],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        create_raw_halo(**settings)


@pytest.mark.parametrize(
    "value",
    [
        [{"type": "document", "source": {"name": "wiki"}, "id": n} for n in range(200)],
        [{"type": "search_result", "source": "a", "title": "b", "content": "c"}] * 200,
        {"content": [{"type": "text", "text": "x" * 3000}], "meta": {"cursor": "page-2"}},
    ],
    ids=["documents", "hits", "cursor"],
)
def test_data_that_resembles_blocks_is_stored_whole(value):
    halo = create_raw_halo()
    result = halo.tool_result({"id": "1", "name": "search", "input": {}}, value)
    assert result["content"] == halo.session.shape_map("m1")
    assert halo.session.value("m1") == value


def test_an_iterator_gives_its_items():
    halo = create_raw_halo()
    assert halo.encode_result("rows", {}, iter([1, 2])) == "[1,2]"
    halo.tool_result({"id": "1", "name": "rows", "input": {}}, (n for n in range(900)))
    assert halo.session.value("m1") == list(range(900))
