import logging

import pytest

from support.scripted import Script

pytestmark = pytest.mark.anyio

LEVEL = "io.modelcontextprotocol/logLevel"


async def test_a_servers_messages_are_logged_in_order_without_secrets(reach, site, caplog):
    caplog.set_level(logging.INFO, "holon.server.shop")
    shop = reach("stream", headers={"X-Key": "dummy-secret"})
    await shop.call_tool("pid")
    site.script.before_reply = [
        ("notifications/message", params)
        for params in [
            {"level": "debug", "data": "hidden"},
            {"level": "notice", "logger": "db", "data": "100% of dummy-secret"},
            {"level": "alert", "data": {"disk": "full"}},
        ]
    ]
    await shop.call_tool("pid")
    assert [entry for entry in caplog.record_tuples if entry[0].startswith("holon")] == [
        ("holon.server.shop", logging.INFO, "shop: db: 100% of ***"),
        ("holon.server.shop", logging.CRITICAL, 'shop: {"disk": "full"}'),
    ]


@pytest.mark.parametrize("generation", ["2025", "2026"])
async def test_the_server_is_asked_for_what_the_program_logs(reach, site, caplog, generation):
    script = site.script = Script(generation, {"logging": {}})
    shop = reach("json")
    for level in (logging.WARNING, logging.DEBUG, logging.DEBUG):
        caplog.set_level(level, "holon.server")
        await shop.call_tool("pid")
    if generation == "2025":
        assert script.params_of("logging/setLevel") == [{"level": "debug"}]
    else:
        levels = [params["_meta"][LEVEL] for params in script.params_of("tools/call")]
        assert levels == ["warning", "debug", "debug"]
